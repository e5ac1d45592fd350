"""Function constants, with values that ggml's host code gives for some problem.

Options are on, since code that a constant turns off is never generated.
"""

import re

from .formats import FORMATS
from .headers import macro

TYPE = "|".join(FORMATS)
ATTENTION_OPTIONS = dict.fromkeys(
    ["has_mask", "has_sinks", "has_bias", "has_scap"], True
)
# Four matrices of activations share two of weights.
BATCHES = {"ne12": 4, "r2": 2, "r3": 1}
# The length of the rows that products sum over, where it is a constant.
DEPTH = 1280


def attention(type_, dk, dv):
    block = FORMATS[type_].block
    rows = {"ns10": int(dk) // block, "ns20": int(dv) // block}
    return ATTENTION_OPTIONS | rows | {"has_kvpad": True}


def tiled_attention(type_, dk, dv):
    simd_groups = 8 if int(dk) >= 512 else 4
    return attention(type_, dk, dv) | {"bc_mask": True, "nsg": simd_groups}


def vector_attention(type_, dk, dv):
    dense = {"has_sparse": False, "has_rows": False}
    return attention(type_, dk, dv) | dense | {"nsg": 1, "nwg": 32}


def matrix_vector(by_expert, type_, is_short):
    if FORMATS[type_].block > 1:
        simd_groups = macro(f"N_SG_{type_.upper()}")
    else:
        simd_groups = 1 if is_short else 4
    batches = dict.fromkeys(BATCHES, 1) if by_expert else BATCHES
    return batches | {"nsg": simd_groups, "split": False}


def few_rows(type_, row_tiles, column_tiles):
    # Partial sums of 256 bytes a tile must fit in 16 KB.
    simd_groups = min(16, 64 // (int(row_tiles) * int(column_tiles)))
    is_unrolled = type_ in ("q4_0", "q5_K") or (type_, column_tiles) == ("q8_0", "1")
    depth = DEPTH if is_unrolled else 0
    return BATCHES | {"nsg": simd_groups, "ne00": depth, "add": True}


def delta_rule(simd_groups):
    return {"ne20": 32 * int(simd_groups), "ne30": 1, "K": 1}


HEADS = rf"({TYPE})_dk(\d+)_dv(\d+)"
MIXTURE = {"with_norm": True, "n_expert": 72, "top_k": 6, "gating": 0, "pbias": True}
TOP_K_MASK = dict.fromkeys(["has_score", "has_blocks", "has_extra", "vec"], True)
# The start of a kernel's name, its constants' prefix, and their values or a
# function of the name's groups. The first row that matches counts.
RULES = [
    ("topk_moe", "topk_moe", MIXTURE),
    ("moe_reduce", "moe_reduce", {"n_expert_used": 6}),
    ("bin_fuse", "bin", {"op": 0, "f": 1, "rb": False, "cb": True}),
    ("flash_attn_ext_pad", "flash_attn_ext_pad", {"has_mask": True, "ncpsg": 64}),
    ("flash_attn_ext_blk", "flash_attn_ext_blk", {"nqptg": 8, "ncpsg": 64}),
    ("flash_attn_ext_vec_reduce", "flash_attn_ext_vec_reduce", {"DV": 64, "NWG": 32}),
    ("flash_attn_ext_tensor", "flash_attn_ext_tensor", ATTENTION_OPTIONS),
    (f"flash_attn_ext_vec_{HEADS}", "flash_attn_ext_vec", vector_attention),
    (f"flash_attn_ext_{HEADS}", "flash_attn_ext", tiled_attention),
    ("lightning_indexer", "lightning_indexer", {"nh": 12}),
    (r"gated_delta_net_f32_(\d)", "gated_delta_net", delta_rule),
    ("pad_f32", "pad", {"circular": False}),
    ("count_equal", "count_equal", {"nsg": 4}),
    ("dsv4_hc_pre", "dsv4_hc", {"n_hc": 4}),
    ("top_k_mask", "top_k_mask", TOP_K_MASK),
    ("mul_mm_id_map0", "mul_mm_id_map0", {"ne02": 32}),
    ("mul_mm_id", "mul_mm", {"bc_inp": False}),
    ("mul_mm", "mul_mm", BATCHES | {"ne13": 1, "bc_inp": False, "bc_out": True}),
    (rf"mul_mv_mma_({TYPE})_f32_nt(\d)_rt(\d)", "mul_mv_mma", few_rows),
    ("mul_mv_ext", "mul_mv", BATCHES | {"nsg": 2, "nxpsg": 8}),
    (rf"mul_mv_(id_)?({TYPE})_[^_]+(_short)?", "mul_mv", matrix_vector),
    ("group_norm", "group_norm", {"flat": True}),
    ("(?:rms_)?norm", "norm", {"use_scale": False}),
    ("sum_rows", "sum_rows", {"op": 10}),
    ("rope", "rope", {"is_imrope": False, "is_back": False}),
    ("solve_tri", "solve_tri", {"nsg": 8, "n": 45, "k": 11}),
    ("ssm_conv", "ssm_conv", {"silu": True, "nc": 4, "bs": 16}),
    ("unary", "unary", {"op": 103, "cnt": False}),
    ("upscale", "upscale", {"aa": False}),
]


def rule_for(name):
    """The prefix of the constants, and their values by the rest of their names."""
    for start, prefix, values in RULES:
        if match := re.match(f"kernel_{start}", name):
            return prefix, values(*match.groups()) if callable(values) else values
    return "", {}


def constants_of(name, changes=None):
    prefix, values = rule_for(name)
    values = values | (changes or {})
    return tuple((f"FC_{prefix}_{key}", value) for key, value in values.items())
