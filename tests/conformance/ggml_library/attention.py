"""Flash attention and the operations around it."""

import numpy as np

from .launch import ceil_div, check, geometry, launch, padded, sizes_of
from .tensors import poisoned, random, tensor, unused

HEADS, KEY_HEADS, SOFT_CAP, MAX_BIAS = 6, 2, 10.0, 8.0
# For ALiBi, heads past the last power of two take every other slope of the next.
SLOPE_FIELDS = {
    "max_bias": MAX_BIAS,
    "m0": 2 ** (-MAX_BIAS / 4),
    "m1": 2 ** (-MAX_BIAS / 8),
    "n_head_log2": 4,
}
SLOPES = 2.0 ** -np.array([2, 4, 6, 8, 1, 3])[:, None, None]


def softmax_beside(scores, sinks):
    """A head's sink takes a share of each row, and gives nothing."""
    weights = np.exp(scores)
    return weights / (weights.sum(-1, keepdims=True) + np.exp(sinks)[:, None, None])


def soft_max(run):
    for type_, width, suffix in [("f32", 333, ""), ("f16", 1028, "_4")]:
        x, result = (
            random(run, (HEADS, 3, width), scale=3),
            poisoned(run, (HEADS, 3, width)),
        )
        is_hidden = run.rng.random((3, width)) < 0.2
        mask = tensor(np.where(is_hidden, -np.inf, run.normal((3, width))), type_)
        sinks, fields = random(run, [HEADS], scale=3), SLOPE_FIELDS | {"scale": 0.5}
        name = f"soft_max_{type_}{suffix}"
        launch(run, name, [x, mask, sinks, result], x.rows, 64, 128, **fields)
        expected = softmax_beside(0.5 * x.values + SLOPES * mask.values, sinks.values)
        run.check(result.values, expected, rtol=2e-5)


class Attention:
    """Grouped heads, with a mask, ALiBi, a soft cap and sinks."""

    def __init__(self, run, type_, queries, keys, dk, dv):
        self.run, self.queries, self.keys, self.dk, self.dv = run, queries, keys, dk, dv
        self.name = f"{type_}_dk{dk}_dv{dv}"
        self.k = random(run, (KEY_HEADS, keys, dk), type_)
        self.v = random(run, (KEY_HEADS, keys, dv), type_)
        self.q = random(run, (HEADS, queries, dk), scale=2 / self.k.values.std())
        # Blocks of the mask that are all zero, or all hidden, have paths of their own.
        mask = run.normal((queries, keys))
        mask[run.rng.random(mask.shape) < 0.2] = -np.inf
        mask[:8, :64], mask[:8, 64:128] = 0, -np.inf
        self.mask, self.sinks = tensor(mask, "f16"), random(run, [HEADS])
        self.result = poisoned(run, (queries, HEADS, dv))
        self.inputs = [self.q, self.k, self.v, self.mask, self.sinks]
        self.fields = geometry(*self.inputs, self.result) | SLOPE_FIELDS
        self.fields |= {
            "ne_12_2": KEY_HEADS,
            "ne_12_3": 1,
            "ns10": dk // self.k.format.block,
            "ns20": dv // self.v.format.block,
            "scale": dk**-0.5 / SOFT_CAP,
            "logit_softcap": SOFT_CAP,
        }

    def launch(self, name, *arguments, **fields):
        launch(self.run, f"flash_attn_ext_{name}", *arguments, **self.fields | fields)

    def last_block(self, block):
        """Keys, values and mask past the last whole block, filled up."""
        row_bytes = self.k.strides[1] + self.v.strides[1]
        halves = block * (row_bytes * KEY_HEADS // 2 + self.queries)
        pad = poisoned(self.run, [halves], "f16")
        tensors = [self.k, self.v, self.mask, pad]
        self.launch("pad", tensors, (block, KEY_HEADS), 32, None, {"ncpsg": block})
        return pad

    def check(self, error=4e-3):
        k, v = (np.repeat(t.values, HEADS // KEY_HEADS, 0) for t in (self.k, self.v))
        scores = self.q.values @ k.swapaxes(1, 2) / np.sqrt(self.dk)
        scores = SOFT_CAP * np.tanh(scores / SOFT_CAP) + SLOPES * self.mask.values
        expected = softmax_beside(scores, self.sinks.values) @ v
        check(self.run, self.result, expected.swapaxes(0, 1), error)


def flash_attn_tiled(run):
    # The mask is read in pairs, which an odd length leaves misaligned.
    for type_, dk, dv in [("f16", 72, 72), ("bf16", 64, 64), ("q8_0", 96, 64)]:
        problem = Attention(run, type_, 21, 203, dk, dv)
        pad = problem.last_block(64)
        blocks = (ceil_div(problem.keys, 64), ceil_div(problem.queries, 8))
        kinds = poisoned(run, [blocks[0] * blocks[1]], "i32")
        problem.launch("blk", [problem.mask, kinds], blocks, 32)
        halves = 8 * (dk + 2 * padded(dv, 64) + 4 * 64)
        halves += 16 * 32 * 4 if problem.k.format.block > 1 else 0
        tensors = [*problem.inputs, pad, kinds, problem.result]
        problem.launch(problem.name, tensors, (blocks[1], HEADS), (32, 4), 2 * halves)
        problem.check(2e-2 if type_ == "bf16" else 4e-3)


def attend_by_vectors(problem, indices=None, together=1, suffix="", nsg=1, **fields):
    """32 groups share the keys, and a second kernel merges their sums."""
    rows, is_sparse = problem.queries * HEADS, indices is not None
    parts = poisoned(problem.run, [rows * 32 * (problem.dv + 2)])
    pad = unused() if is_sparse else problem.last_block(32)
    halves = padded(problem.dk, 128) + 4 * 32 + 2 * padded(problem.dv, 128)
    problem.launch(
        f"vec_{problem.name}{suffix}",
        [*problem.inputs, pad, parts, indices or unused()],
        (ceil_div(problem.queries, together), HEADS, 32),
        (32, nsg),
        (2 * halves * together + (128 if is_sparse else 0)) * nsg,
        {"has_sparse": is_sparse, "has_kvpad": not is_sparse, "nsg": nsg},
        **fields,
    )
    tensors, constants = [parts, problem.result], {"DV": problem.dv}
    problem.launch("vec_reduce", tensors, rows, 1024, None, constants, nrows=rows)
    problem.check()


def flash_attn_vector(run):
    attend_by_vectors(Attention(run, "f16", 3, 203, 64, 64))
    attend_by_vectors(Attention(run, "q4_0", 3, 203, 96, 64), None, 2, "_q2_ne4")
    # These need the lanes of a SIMD group to stay in step: wide heads for their sums,
    # and many keys for the merging of their SIMD groups.
    for keys, head, simd_groups in [(203, 128, 1), (203, 256, 1), (4096, 128, 4)]:
        problem = Attention(run, "f16", 3, keys, head, head)
        attend_by_vectors(problem, nsg=simd_groups)


def flash_attn_sparse(run):
    # Past 1,024 keys, a group takes several blocks and rewrites its list of them.
    for keys, head in [(333, 64), (4096, 128)]:
        problem = Attention(run, "f16", 3, keys, head, head)
        most = int(np.isfinite(problem.mask.values).sum(axis=1).max())
        width = padded(most, 32)
        indices, fields = poisoned(run, (3, width), "i32"), {"n_kv_max_padded": width}
        tensors = [problem.mask, indices]
        problem.launch("vec_idx", tensors, 3, 256, n_kv_max=most, **fields)
        attend_by_vectors(problem, indices, ne11=width, **fields)


def flash_attn_cache(run):
    """Keys and values are turned into halves, or gathered, ahead of attention."""
    cache, result = random(run, (2, 37, 96), "q5_0"), poisoned(run, (2, 37, 96), "f16")
    fields = sizes_of(cache, "") | {"nblocks": 2 * 37 * 3}
    launch(run, "flash_attn_ext_kv_q5_0_f16", [cache, result], 1, 256, **fields)
    check(run, result, cache.values)

    k, v = (random(run, (2, 37, 64), "f16") for _ in range(2))
    rows = tensor(run.rng.integers(-1, 37, 21), "i32")
    result = poisoned(run, (2, 2, 21, 64), "f16")
    fields = sizes_of(k, 1) | sizes_of(v, 2)
    fields |= {"ne11": 21, "ne_12_2": 2, "v_off": result.strides[3]}
    launch(run, "flash_attn_ext_rows", [k, v, rows, result], 21, 64, **fields)
    gathered = np.stack([k.values, v.values])[:, :, rows.values]
    run.check(result.values, gathered * (rows.values >= 0)[:, None])


def lightning_indexer(run):
    queries, heads, keys = 11, 12, 77
    q, k = random(run, (queries, heads, 128)), random(run, (keys, 1, 128), "q4_1")
    w, mask = random(run, (queries, heads)), random(run, (queries, keys), "f16", 100)
    result = poisoned(run, (queries, keys))
    fields = {"n_kv": keys, "n_batch": queries, "mask_ne3": 1}
    for each, label in zip([q, k, w, mask], "qkwm", strict=True):
        fields |= sizes_of(each, label)
    tensors, groups = (
        [q, k, w, mask, result],
        (ceil_div(keys, 64), ceil_div(queries, 8)),
    )
    launch(run, "lightning_indexer_q4_1", tensors, groups, (32, 8), **fields)
    scores = np.maximum(q.values @ k.values[:, 0].T, 0)
    check(run, result, np.einsum("qh,qhk->qk", w.values, scores) + mask.values, 2e-3)


def top_k_mask(run):
    """Hides all of a mask but the chosen blocks, and some extra columns."""
    mask, result = random(run, (3, 92), "f16"), poisoned(run, (3, 92), "f16")
    chosen = tensor(run.rng.integers(0, 23, (3, 7)), "i32")
    scores = tensor(np.where(run.rng.random((3, 23)) < 0.3, -np.inf, 1))
    blocks = tensor(run.rng.permutation(92).reshape(23, 4), "i32")
    extra = tensor(run.rng.integers(0, 92, (3, 2)), "i32")
    tensors = [mask, chosen, scores, blocks, extra, result]
    fields = {"n_kv": 92, "n_top": 7, "n_pick": 23, "n_blk": 4, "n_extra": 2}
    fields |= {"m1": 3, "m2": 1, "m3": 1, "n_elems": 3 * 92}
    for each, label in zip(tensors, [*"mksbe", ""], strict=True):
        fields |= sizes_of(each, label)
    launch(run, "top_k_mask_fill_f16", [result], 1, 128, **fields)
    launch(run, "top_k_mask_f16", tensors, 3, 32, **fields)
    expected = np.full((3, 92), -np.inf)
    for row, picks in enumerate(chosen.values):
        kept = blocks.values[picks[np.isfinite(scores.values[row, picks])]]
        columns = [*kept.flat, *extra.values[row]]
        expected[row, columns] = mask.values[row, columns]
    run.check(result.values, expected)


def rope(run):
    """Each way to pair columns, with YaRN's mix of two frequencies."""
    tokens, width, base, stretch, context = 5, 80, 10000.0, 4, 512
    positions = run.rng.integers(0, 100, (4, tokens))
    pair = np.arange(32)
    section = np.repeat([0, 1, 2, 3], [12, 10, 6, 4])
    # Columns of each pair, its row of positions, its frequency's index, the sections.
    cases = {
        "norm_f32": (2 * pair, 2 * pair + 1, 0 * pair, pair, [0] * 4),
        "neox_f16": (pair, pair + 32, 0 * pair, pair, [0] * 4),
        "multi_f32": (pair, pair + 32, section, pair, [12, 10, 6, 4]),
        "vision_f32": (pair, pair + 32, pair // 16, pair % 16, [16, 16, 0, 0]),
    }
    for name, (first, second, axis, index, sections) in cases.items():
        dims, type_ = 32 if "vision" in name else 64, name[-3:]
        x, result = (
            random(run, (tokens, 3, width), type_),
            poisoned(run, (tokens, 3, width), type_),
        )
        divisors = tensor(run.rng.uniform(1, 2, 32))
        fields = {f"sect_{i}": count for i, count in enumerate(sections)}
        fields |= {"n_dims": dims, "n_ctx_orig": context, "freq_base": base, "src2": 1}
        fields |= {"freq_scale": 1 / stretch, "ext_factor": 1, "attn_factor": 1}
        tensors = [x, tensor(positions, "i32"), divisors, result]
        launch(
            run,
            f"rope_{name}",
            tensors,
            x.rows,
            width,
            beta_fast=32,
            beta_slow=1,
            **fields,
        )
        turns = context / (2 * np.pi * np.array([32, 1]))
        low, high = dims * np.log(turns) / (2 * np.log(base))
        shrink = np.interp(pair, [np.floor(low), np.ceil(high)], [1, 1 / stretch])
        frequency = base ** (-2 * index / dims) / divisors.values * shrink
        angle = (positions[axis].T * frequency)[:, None]
        expected = x.values
        turned = (expected[..., first] + 1j * expected[..., second]) * np.exp(
            1j * angle
        )
        turned *= 1 + 0.1 * np.log(stretch)
        expected[..., first], expected[..., second] = turned.real, turned.imag
        check(run, result, expected, 2e-4)


FAMILIES = [
    soft_max,
    flash_attn_tiled,
    flash_attn_vector,
    flash_attn_sparse,
    flash_attn_cache,
    lightning_indexer,
    top_k_mask,
    rope,
]
