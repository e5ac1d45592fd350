"""ggml: llama.cpp's Metal kernels, launched as its host code launches them.

Shapes are NumPy's, so their last axis is ggml's first.
"""

from . import attention, convolution, copies, elementwise, products, recurrences, rows
from .kernels import instances, templates

__all__ = ["SAMPLE", "families", "instances", "templates"]

MODULES = [attention, convolution, copies, elementwise, products, recurrences, rows]
SAMPLE = [
    "argsort",
    "cumsum",
    "conv_transpose",
    "rms_norm",
    "rwkv",
    "mul_mm_id",
    "kernel_mul_mv_q4_K_f32",
    "kernel_mul_mv_iq2_xs_f32",
    "kernel_get_rows_q5_0",
    "kernel_unary_bf16_bf16_4",
    "kernel_flash_attn_ext_vec_q8_0_dk64_dv64",
    "kernel_flash_attn_ext_tensor_f16_dk64_dv64",
]


def families():
    return {each.__name__: each for module in MODULES for each in module.FAMILIES}
