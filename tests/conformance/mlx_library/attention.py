"""Attention: tiled, for a few queries, and split along the keys."""

import struct

import ml_dtypes
import numpy as np

from .cases import Case, ceil_div, launch_by_name, strides_of
from .headers import kernel
from .types import BFLOAT, BOOL, FLOAT, HALF, epsilon, wide

BATCH, KEY_HEADS, SIZE, SCALE = 2, 2, 64, 0.125


class Attention:
    def __init__(self, run, instance, queries, keys, sharing=2):
        self.run, self.dtype = run, instance.arguments[0]
        self.constants = dict(instance.constants)
        self.queries, self.keys, self.sharing = queries, keys, sharing
        self.heads = KEY_HEADS * sharing
        self.q = run.normal((BATCH, self.heads, queries, SIZE), self.dtype)
        self.k = run.normal((BATCH, KEY_HEADS, keys, SIZE), self.dtype)
        self.v = run.normal(self.k.shape, self.dtype)
        self.mask = run.rng.random((*self.q.shape[:3], keys)) < 0.7
        self.mask[..., 0] = True
        self.out = run.output(self.q.shape, self.dtype)

    def check(self, roundings=1):
        k, v = (wide(each).repeat(self.sharing, 1) for each in (self.k, self.v))
        weights = np.exp(wide(self.q) @ k.swapaxes(2, 3) * SCALE)
        if self.constants.get("do_causal"):
            weights *= np.tri(self.queries, self.keys, self.keys - self.queries)
        if self.constants.get("has_mask"):
            weights *= self.mask
        weights /= weights.sum(-1, keepdims=True)
        error = roundings * epsilon(self.dtype) / 2 + 5e-6
        self.run.check(self.out, weights @ v, atol=error * (weights @ abs(v)))

    def tiled_arguments(self, query_tile, key_tile):
        sizes = [(self.queries, query_tile), (self.keys, key_tile)]
        parameters = struct.pack(
            "6if7i12q",
            *(BATCH, self.heads, SIZE, self.queries, self.keys, self.sharing, SCALE),
            *(ceil_div(size, tile) for size, tile in sizes),
            *(size // tile for size, tile in sizes),
            *(size % tile for size, tile in sizes),
            self.keys - self.queries,
            *(s for x in (self.q, self.k, self.v, self.out) for s in strides_of(x)[:3]),
        )
        return {"Q": self.q, "K": self.k, "V": self.v, "params": parameters}

    def vector_arguments(self):
        values = {"queries": self.q, "keys": self.k, "values": self.v}
        values |= {"gqa_factor": self.sharing, "N": self.keys, "scale": SCALE}
        for name in "kv":
            values[f"{name}_head_stride"] = self.keys * SIZE
            values[f"{name}_seq_stride"] = SIZE
        names = ["mask_head_stride", "mask_q_seq_stride", "mask_kv_seq_stride"]
        values |= zip(names, strides_of(self.mask)[1:], strict=True)
        return values | {"bmask": self.mask}

    def partial_results(self, parts, dtype):
        shape = (*self.q.shape[:3], parts)
        output = self.run.output
        return output((*shape, SIZE), dtype), output(shape), output(shape)


def check_tiled(run, instance):
    _, query_tile, key_tile, _, _, wm, wn, *_ = instance.arguments
    a = Attention(run, instance, 45, 75)
    values = a.tiled_arguments(query_tile, key_tile) | {"O": a.out, "mask": a.mask}
    values["mask_params"] = struct.pack("3q", *strides_of(a.mask)[:3])
    groups = (ceil_div(a.queries, query_tile), a.heads, BATCH)
    launch_by_name(run, instance, values, groups=groups, group_size=(32, wm, wn))
    a.check()


def check_tiled_split(run, instance, reduce):
    _, query_tile, key_tile, _, wm, wn = instance.arguments
    a, tiles_per_part = Attention(run, instance, 19, 171), 2
    parts = ceil_div(a.keys, key_tile * tiles_per_part)
    partial = a.partial_results(parts, FLOAT)
    values = a.tiled_arguments(query_tile, key_tile) | {"split_blocks": tiles_per_part}
    values |= zip(["O", "sums", "maxs"], partial, strict=True)
    groups = (parts * ceil_div(a.sharing * a.queries, query_tile), KEY_HEADS, BATCH)
    launch_by_name(run, instance, values, groups=groups, group_size=(32, wm, wn))
    arguments = [*partial, a.out, parts, strides_of(a.out)[:3]]
    run.launch(reduce, *arguments, groups=a.q.shape[2::-1], group_size=32)
    a.check()


def check_vector(run, instance):
    a = Attention(run, instance, 3, 75)
    values, groups = a.vector_arguments() | {"out": a.out}, (BATCH * a.heads, a.queries)
    launch_by_name(run, instance, values, groups=groups, group_size=1024)
    a.check()


def check_two_passes(run, first, second, queries, sharing):
    a, parts = Attention(run, first, queries, 301, sharing), 32
    partial = a.partial_results(parts, a.dtype)
    values = a.vector_arguments()
    values |= zip(["out", "sums", "maxs"], partial, strict=True)
    grid = {"groups": (KEY_HEADS, BATCH, parts), "group_size": (32, sharing, queries)}
    launch_by_name(run, first, values, **grid)
    groups = (BATCH * a.heads, queries)
    run.launch(second, *partial, a.out, parts, groups=groups, group_size=1024)
    a.check(roundings=2)


def check_blocked(run, scale_copy, causal_mask):
    dtype, rows, columns = scale_copy.arguments[0], 13, 41
    q, block = run.normal((2, 3, 29, 72), dtype), run.output((2, 3, rows, 72), dtype)
    arguments = [q, block, SCALE, strides_of(q)[:3], 3, rows, 72, 7]
    run.launch(scale_copy, *arguments, threads=(72, rows, 6))
    run.check(block, wide(q[:, :, 7 : 7 + rows]) * SCALE, atol=1e-7)

    scores = run.normal((6, rows, columns), dtype)
    is_seen = np.tri(rows, columns, columns - rows, bool)
    expected = np.where(is_seen, wide(scores), float(ml_dtypes.finfo(dtype).min))
    run.launch(causal_mask, scores, rows, columns, threads=(rows, 6 * rows))
    run.check(scores, expected)


def tiled(function, *arguments, is_masked=False):
    return kernel(
        f"steel/attn/kernels/steel_attention.h:{function}",
        *arguments,
        **dict.fromkeys(["align_Q", "align_K", "has_sinks", "save_lse"], False),
        has_mask=is_masked,
        do_causal=not is_masked,
        window_size=0,
    )


def vector(function, *arguments, is_masked=False):
    return kernel(
        f"sdpa_vector.h:{function}",
        *arguments,
        **dict.fromkeys(["query_transposed", "float_mask", "has_sinks"], False),
        **dict.fromkeys(["has_mask", "bool_mask"], is_masked),
        do_causal=not is_masked,
        window_size=0,
        blocks=32,
    )


def families():
    tile = (32, 32, SIZE, SIZE, 4, 1)
    split = tiled("attention_split", BFLOAT, 32, 32, SIZE, 4, 1)
    reduce = kernel("sdpa_vector.h:sdpa_split_reduce", BFLOAT, SIZE)
    first = vector("sdpa_vector_2pass_1", HALF, SIZE, SIZE)
    shared = kernel("sdpa_vector.h:sdpa_vector_2pass_1_gqa", HALF, SIZE, SIZE, 8, 8)
    second = kernel("sdpa_vector.h:sdpa_vector_2pass_2", HALF, SIZE)
    return {
        "attention": [
            Case(check_tiled, tiled("attention", HALF, *tile, BOOL, is_masked=True))
        ],
        "attention_split": [Case(check_tiled_split, split, reduce)],
        "attention_vector": [
            Case(check_vector, vector("sdpa_vector", FLOAT, SIZE, SIZE, is_masked=True))
        ],
        "attention_two_pass": [
            Case(check_two_passes, first, second, 3, 2),
            Case(check_two_passes, shared, second, 1, 8),
        ],
        "attention_blocked": [
            Case(
                check_blocked,
                kernel("sdpa_blocked.h:sdpa_blocked_scale_copy", HALF),
                kernel("sdpa_blocked.h:sdpa_blocked_causal_mask", HALF),
            )
        ],
    }
