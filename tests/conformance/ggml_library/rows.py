"""Sums, scans, norms and sorts along rows."""

import numpy as np

from .headers import macro
from .launch import ceil_div, check, geometry, launch, sizes_of
from .tensors import poisoned, random, tensor, unused

EPSILON = 1e-2


def distinct(run, shape):
    """No two values are equal, so that there is one right order."""
    return tensor(run.rng.permutation(np.prod(shape)).reshape(shape) - 1000.5)


def argsort(run):
    for order, sign in [("asc", 1), ("desc", -1)]:
        width, length = 2503, 1024
        x = distinct(run, (2, 3, width))
        runs = poisoned(run, x.shape, "i32")
        groups = (ceil_div(width, length) * 3, 2)
        name = f"f32_i32_{order}"
        launch(
            run, f"argsort_{name}", [x, runs], groups, length, 4 * length, top_k=length
        )
        while length < width:
            merged = poisoned(run, x.shape, "i32")
            groups, fields = (ceil_div(width, 2 * length) * 3, 2), {"top_k": width}
            launch(
                run,
                f"argsort_merge_{name}",
                [x, runs, merged],
                groups,
                512,
                len=length,
                **fields,
            )
            runs, length = merged, 2 * length
        run.check(runs.values, np.argsort(sign * x.values))


def top_k(run):
    """A radix select, whose result is in no order."""
    x, result = distinct(run, (3, 2503)), poisoned(run, (3, 77), "i32")
    memory = {0: 1024, 1: 16, 2: 16}
    launch(run, "top_k_f32_i32", [x, result], 3, 1024, memory, top_k=77)
    run.check(np.sort(result.values), np.sort(np.argsort(-x.values)[:, :77]))


def argmax(run):
    x, result = distinct(run, (3, 333)), poisoned(run, [3], "i32")
    launch(run, "argmax_f32", [x, result], 3, 128, 256)
    run.check(result.values, x.values.argmax(axis=1))

    x, result = distinct(run, (5, 9001)), poisoned(run, [5], "i32")
    parts, fields = poisoned(run, (2, 5, 3)), geometry(x, result) | {"npart": 3}
    launch(run, "argmax_part_f32", [x, parts], (3, 5), 256, 256, **fields)
    launch(run, "argmax_final_f32", [parts, result], 5, 32, 256, **fields)
    run.check(result.values, x.values.argmax(axis=1))


def cumsum(run):
    x, result = random(run, (2, 3, 2503)), poisoned(run, (2, 3, 2503))
    totals, carries = poisoned(run, (2, 3, 3)), poisoned(run, (2, 3, 3))
    blocks, fields = (3 * 3, 2), sizes_of(totals, "t")
    launch(
        run, "cumsum_blk_f32", [x, totals, result], blocks, 1024, 128, outb=1, **fields
    )
    launch(
        run, "cumsum_blk_f32", [totals, unused(), carries], (3, 2), 1024, 128, **fields
    )
    fields |= sizes_of(x, 0)
    launch(run, "cumsum_add_f32", [carries, result], blocks, 1024, **fields)
    check(run, result, np.cumsum(x.values, axis=-1), 2e-6)


def sums(run):
    x, result = random(run, [2503]), poisoned(run, [1])
    launch(run, "op_sum_f32", [x, result], 1, 1024, 128, np=2503)
    run.check(result.values, x.values.sum(keepdims=True), atol=2e-4)
    for suffix, lanes, operation, reference in [
        ("", 1, "SUM_ROWS", np.sum),
        ("_4", 4, "MEAN", np.mean),
    ]:
        x, result = random(run, (2, 3, 77 * lanes)), poisoned(run, (2, 3, 1))
        constants = {"op": macro(f"OP_SUM_ROWS_NUM_{operation}")}
        name = f"sum_rows_f32_f32{suffix}"
        launch(run, name, [x, result], x.rows, 77, 128 * lanes, constants, ne00=77)
        check(run, result, reference(x.values, axis=-1, keepdims=True))


def count_equal(run):
    a, b = (tensor(run.rng.integers(0, 3, (2, 3, 101)), "i32") for _ in range(2))
    result = poisoned(run, [1], "i64")
    launch(run, "memset_i64", [result], 1, 1, val=0)
    launch(run, "count_equal_i32", [a, b, result], a.rows, 128, 128)
    run.check(result.values, [np.count_nonzero(a.values == b.values)])


def fused_norm(run, kind, normalise):
    for suffix, lanes in [("", 1), ("_4", 4)]:
        width = 333 * lanes
        x, result = tensor(run.normal((2, 3, width)) + 1), poisoned(run, (2, 3, width))
        sources = [x, random(run, [width]), random(run, (3, width))]
        fields = {"ne00_t": 333, "eps": EPSILON, "scale": 1}
        for axis in 1, 2, 3:
            fields[f"nef{axis}"] = [each.counts[axis] for each in sources]
            fields[f"nbf{axis}"] = [each.strides[axis] for each in sources]
        name = f"{kind}_mul_add_f32{suffix}"
        launch(run, name, [*sources, result], x.rows, 352, 128, **fields)
        check(run, result, normalise(x.values) * sources[1].values + sources[2].values)


def standardised(x):
    deviation = np.sqrt(x.var(axis=-1, keepdims=True) + EPSILON)
    return (x - x.mean(axis=-1, keepdims=True)) / deviation


def layer_norm(run):
    fused_norm(run, "norm", standardised)


def rms_norm(run):
    def normalise(x):
        return x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + EPSILON)

    fused_norm(run, "rms_norm", normalise)


def l2_norm(run):
    x, result = random(run, (2, 3, 333)), poisoned(run, (2, 3, 333))
    launch(run, "l2_norm_f32_f32", [x, result], x.rows, 512, 128, eps=1e-12)
    check(run, result, x.values / np.linalg.norm(x.values, axis=-1, keepdims=True))


def group_norm(run):
    x, result = tensor(run.normal((2, 6, 5, 7)) + 1), poisoned(run, (2, 6, 5, 7))
    launch(run, "group_norm_f32", [x, result], (3, 1, 2), 32, 128, ngrp=3, eps=EPSILON)
    check(run, result, standardised(x.values.reshape(6, -1)).reshape(x.shape))


def expert_routing(run):
    logits, bias = random(run, (5, 72)), random(run, [72], scale=0.01)
    weights, ids = poisoned(run, (5, 6)), poisoned(run, (5, 6), "i32")
    fields = {"nb1_ids": ids.strides[1], "clamp": 1e-4, "scale": 2.5}
    launch(run, "topk_moe_f32", [logits, weights, ids, bias], 5, 32, **fields)
    shares = np.exp(logits.values)
    shares /= shares.sum(axis=1, keepdims=True)
    best = np.argsort(-shares - bias.values)[:, :6]
    shares = np.take_along_axis(shares, best, axis=1)
    run.check(ids.values, best)
    check(run, weights, 2.5 * shares / shares.sum(axis=1, keepdims=True))

    outputs, result = random(run, (5, 6, 333)), poisoned(run, (5, 333))
    launch(run, "moe_reduce_f32", [outputs, weights, result], (5, 2), 256)
    check(run, result, np.einsum("te,ted->td", weights.values, outputs.values))


def hyper_connections(run):
    """Four residual streams, mixed by a matrix whose rows and columns sum to 1."""
    tokens, width = 5, 77

    def strides(**tensors):
        return {
            f"nb_{label}{axis}": stride
            for label, each in tensors.items()
            for axis, stride in enumerate(each.strides)
        } | {"n_tokens": tokens, "n_embd": width}

    mixes, scale, base = random(run, (tokens, 24)), random(run, [3]), random(run, [24])
    mix = poisoned(run, (tokens, 4, 4))
    fields = strides(m=mixes, s=scale, b=base, d=mix) | {"n_iter": 5, "eps": 0}
    launch(run, "dsv4_hc_comb_f32", [mixes, scale, base, mix], 2, (32, 4), **fields)
    expected = np.exp(mixes.values * scale.values[2] + base.values)[:, 8:]
    expected = expected.reshape(mix.shape)
    for axis in [2, 1] * 5:
        expected /= expected.sum(axis=axis, keepdims=True)
    check(run, mix, expected)

    streams, grid = random(run, (tokens, 4, width)), ((1, tokens), (32, 3))
    w, gates = random(run, (tokens, 4)), random(run, streams.shape)
    shares = {"": w.values[..., None], "_gated": 1 / (1 + np.exp(-gates.values))}
    for (suffix, share), given in zip(shares.items(), [w, gates], strict=True):
        x = poisoned(run, (tokens, width))
        fields = strides(x=streams, w=given, d=x) | {"scale": 0.5}
        launch(run, f"dsv4_hc_pre{suffix}_f32", [streams, given, x], *grid, **fields)
        check(run, x, 0.5 * (share * streams.values).sum(axis=1))
    for suffix, mixers in [("", [mix]), ("_nocomb", [])]:
        result = poisoned(run, streams.shape)
        fields = strides(x=x, r=streams, p=w, c=mix, d=result)
        tensors = [x, streams, w, *mixers, result]
        launch(run, f"dsv4_hc_post{suffix}_f32", tensors, *grid, **fields)
        matrix = mix.values.swapaxes(1, 2) if mixers else np.eye(4)
        check(run, result, shares[""] * x.values[:, None] + matrix @ streams.values)


FAMILIES = [
    argsort,
    top_k,
    argmax,
    cumsum,
    sums,
    count_equal,
    layer_norm,
    rms_norm,
    l2_norm,
    group_norm,
    expert_routing,
    hyper_connections,
]
