"""The kernel templates in the headers of the `mlx` package.

The package has no `.metal` files, so each instance is a translation unit of ours:
the headers, and one instantiation with arguments that MLX's own build uses.
"""

import functools

from . import (
    attention,
    convolution,
    elementwise,
    fourier,
    gated_delta,
    gemm,
    gemv,
    indexing,
    quantized,
    reductions,
    rows,
    sorting,
    tensors,
)
from .headers import templates as templates

TOPICS = (
    attention,
    convolution,
    elementwise,
    fourier,
    gated_delta,
    gemm,
    gemv,
    indexing,
    quantized,
    reductions,
    rows,
    sorting,
)
# On each line, a family and then its kernels.
SAMPLE = [
    *("affine_qmv", "affine_qmv_*"),
    *("fp_qmm", "fp_qmm_*"),
    *("sort_multi_block", "mb_block_*"),
    *("scan", "contiguous_scan_*"),
    *("fft_rader", "rader_fft_*"),
    *("fft_real", "fft_256_*"),
    *("convolution_2d", "implicit_gemm_conv_2d_*"),
    *("reduce_rows", "row_reduce_*"),
    *("scatter", "scatter_*"),
    *("complex", "*_complex64_t_complex64_t_*"),
    *("gemm_masked", "block_masked_gemm_*"),
    *("gated_delta", "gated_delta_*"),
    *("attention_two_pass", "sdpa_vector_2pass_*"),
]


@functools.cache
def cases_by_family():
    return {name: cases for each in TOPICS for name, cases in each.families().items()}


def instances():
    cases = [case for family in cases_by_family().values() for case in family]
    launched = [kernel for case in cases for kernel in case.kernels]
    return list(dict.fromkeys([*launched, *tensors.instances()]))


def run_cases(cases, run):
    for case in cases:
        case.check(run, *case.arguments)


def families():
    by_family = cases_by_family().items()
    return {name: functools.partial(run_cases, cases) for name, cases in by_family}
