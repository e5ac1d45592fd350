"""The templates that multiply through Metal 4 tensors, which are refused."""

from dataclasses import replace

from .gemm import UNALIGNED, steel
from .headers import kernel
from .types import BFLOAT, HALF

# Each of these calls a helper with the wrong number of arguments.
FAULTS = {
    "gated_delta_vjp_fused_nax0": "requires 8 arguments, but 4 were provided",
    "fp_qmm_n_nax": "requires 13 arguments, but 14 were provided",
    "fp_gather_qmm_n_nax": "requires 13 arguments, but 14 were provided",
}


def gemm_instances():
    tile = (HALF, 64, 64, 256, 2, 2, False, False)
    edges = {"align_M": False, "align_N": False}
    plain = {"use_out_source": False, "do_axpby": False, **UNALIGNED}
    experts = (HALF, 16, 128, 128, 1, 4, False, False)
    return [
        steel("fused_nax:gemm", *tile, has_batch=False, **plain),
        steel("gather_nax:gather_mm_rhs_nax", *experts, **UNALIGNED),
        steel(
            "segmented_nax:segmented_mm_nax", *tile, segments_contiguous=True, **edges
        ),
        steel("splitk_nax:gemm_splitk_nax", *tile, **edges),
        steel("thin_nax:gemm_thin_nax", HALF, 2, 2, 1, 1, 4, False, **plain),
    ]


def attention_instances():
    flags = ["align_Q", "align_K", "has_mask", "do_causal", "has_sinks", "save_lse"]
    constants = {**dict.fromkeys(flags, False), "window_size": 0}
    prefix = "steel/attn/kernels/steel_attention_nax.h:attention_"
    return [
        kernel(prefix + "nax", HALF, 64, 32, 64, 64, 4, 1, HALF, **constants),
        kernel(prefix + "nax_dsplit", HALF, 64, 32, 256, 4, 2, HALF, **constants),
        kernel(prefix + "split_nax", HALF, 32, 64, 1, **constants),
    ]


def gated_delta_instances():
    arguments = (BFLOAT, 128, 128, 16, 16, 16)
    forward = "gated_delta_update_nax.h:gated_delta_fused_nax"
    gradient = "gated_delta_update_nax_vjp.h:gated_delta_vjp_fused_nax"
    return [
        kernel(forward, *arguments, 1, save_state_cache=False),
        kernel(gradient, *arguments, 1),
        kernel(gradient + "0", *arguments),
        kernel(gradient + "1", *arguments),
    ]


def quantized_instances(prefix, *layout):
    tiled = (*layout, False, True, False, 64, 64, 64, 2, 2)
    is_affine = "affine" in prefix
    return [
        kernel(prefix + "qmm_t_nax", *tiled),
        kernel(prefix + "qmm_t_nax_splitk", *tiled),
        kernel(prefix + "qmm_n_nax", *tiled),
        kernel(prefix + "gather_qmm_t_nax", *tiled),
        kernel(prefix + "gather_qmm_n_nax", *(layout if is_affine else tiled)),
        kernel(
            prefix + "gather_qmm_rhs_nax",
            *(*layout, False, True, 64, 64, 64, 2, 2),
            **UNALIGNED,
        ),
        kernel(prefix + "qmv_nax", *layout, 8, 32),
    ]


def instances():
    found = [
        *gemm_instances(),
        *attention_instances(),
        *gated_delta_instances(),
        *quantized_instances("quantized_nax.h:affine_", HALF, 64, 4),
        *quantized_instances("fp_quantized_nax.h:fp_", HALF, 32, 4),
    ]
    return [replace(each, fault=FAULTS.get(each.function, "")) for each in found]
