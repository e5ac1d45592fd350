#!/usr/bin/env python3
"""ggml's own Metal kernels, unmodified, at a 7B model's shapes, on a GPU.

"Ours" is the peer's time over ours. The peer is PyTorch's native kernel for the job.
For a matrix by a vector it is the time to read the weights at the copy rate, and for a
norm or RoPE to read and write the activations at that rate. Each result is verified
before it is timed. Grids are those that ggml's host code picks, and the sources are
found as the conformance report finds them.
"""

import sys
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import metalloid as ml
import numpy as np
import torch
import torch.nn.functional as F
from real_kernels import Bench, parser_of, report

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.conformance.ggml_library import headers, launch, products, sources, tensors
from tests.conformance.ggml_library.constants import constants_of
from tests.conformance.ggml_library.formats import FORMATS

WIDTH, HIDDEN, VOCABULARY, HEADS, KEY_HEADS, HEAD = 4096, 14336, 32000, 32, 8, 128
TYPES = {torch.float32: "f32", torch.float16: "f16"}
ONE_MATRIX = {"ne12": 1, "r2": 1, "r3": 1}
ONLY_A_MASK = dict.fromkeys(["has_sinks", "has_bias", "has_scap", "has_kvpad"], False)

# Weights of this many layers take turns, so that no cache holds them.
LAYERS = 8


def described(type_, shape):
    return tensors.Tensor(type_, shape, np.empty(0, np.uint8))


def geometry(*arrays):
    return launch.geometry(
        *(
            described(TYPES[a.dtype], a.shape) if torch.is_tensor(a) else a
            for a in arrays
        )
    )


def launcher(b, file, name, fields, groups, size, memory=None, **constants):
    """Gives a function of the kernel's buffers."""
    name = f"kernel_{name}"
    kernel = b.timed_compile(
        lambda: ml.load(
            sources.folder() / f"{file}.metal", b.device, math="fast", **b.options
        ).kernel(name, constants=dict(constants_of(name, constants)))
    )
    first, *buffers = kernel.parameters
    struct = next(w for w in first.declaration.split() if "kargs" in w).rstrip("&")
    values = headers.packed(struct, fields)
    grid = {"groups": groups, "group_size": size}
    if memory is not None:
        grid["threadgroup_memory"] = {0: memory}

    def call(*arrays):
        views = [
            array.view(getattr(torch, str(parameter.dtype or "uint8")))
            for array, parameter in zip(arrays, buffers, strict=True)
        ]
        kernel(values, *views, **grid)

    return call


def graph_of(*calls):
    """Launches this short are timed without the host's share."""
    for call in calls:
        call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for call in calls:
            call()
    return graph.replay


@cache
def copy_rate():
    source = torch.rand(2**28, device="cuda")
    copy = partial(torch.empty_like(source).copy_, source)
    return 2 * source.nbytes / Bench("cuda", None).seconds(copy)


def weights(b, type_, rows, depth):
    """Their bytes, and their values."""
    if type_ == "f16":
        dense = b.normal(rows, depth, dtype=torch.float16)
        return dense, dense.float()
    run = SimpleNamespace(rng=np.random.default_rng(0))
    blocks = tensors.random_blocks(run, type_, 256)
    values = FORMATS[type_].decode(blocks).astype(np.float32)
    count = rows * depth // FORMATS[type_].block
    chosen = torch.randint(len(blocks), (count,), device=b.device)
    blocks, values = (torch.tensor(a, device=b.device) for a in (blocks, values))
    return blocks[chosen], values[chosen].view(rows, depth)


def matrix_vector(b, type_, rows):
    data, dense = weights(b, type_, rows, WIDTH)
    x, y = b.normal(1, WIDTH), b.poison(LAYERS, 1, rows)
    name = f"mul_mv_{type_}_f32"
    nr0, group_rows, simd_groups = products.vector_tiling(name, type_)
    fields = geometry(described(type_, dense.shape), x, y[0]) | ONE_MATRIX
    grid = rows // group_rows, (32, simd_groups), products.VECTOR_MEMORY.get(type_)
    call = launcher(b, "mul_mv", name, fields | {"nr0": nr0}, *grid, **ONE_MATRIX)
    layers = [partial(call, data.clone(), x, out) for out in y]
    # The graph does not keep the arrays alive.
    b.kept = layers
    seconds = LAYERS * data.nbytes / copy_rate()
    return graph_of(*layers), y, seconds, (x @ dense.T).expand_as(y)


def matrix_matrix(b, type_, tokens=2048):
    """The peer multiplies unpacked weights and activations in half."""
    data, dense = weights(b, type_, HIDDEN, WIDTH)
    x, y = b.normal(tokens, WIDTH), b.poison(tokens, HIDDEN)
    fields = geometry(described(type_, dense.shape), x, y) | ONE_MATRIX
    grid = (tokens // 32, HIDDEN // 64), 128, 6144
    name = f"mul_mm_{type_}_f32"
    call = launcher(b, "mul_mm", name, fields, *grid, bc_out=False, **ONE_MATRIX)
    peer = partial(torch.matmul, x.half(), dense.half().T)
    return partial(call, data, x, y), y, peer, x @ dense.T


def attention_problem(b, queries, keys):
    q, out = b.normal(HEADS, queries, HEAD), b.poison(queries, HEADS, HEAD)
    k, v = (b.normal(KEY_HEADS, keys, HEAD, dtype=torch.float16) for _ in "kv")
    hidden = torch.full((queries, keys), -torch.inf, device=b.device)
    inputs = [q, k, v, hidden.triu(keys - queries + 1).half(), b.poison(HEADS)]
    fields = geometry(*inputs, out) | {"ne_12_2": KEY_HEADS, "ne_12_3": 1}
    fields |= {"ns10": HEAD, "ns20": HEAD, "scale": HEAD**-0.5}
    peer = partial(
        F.scaled_dot_product_attention,
        *(a[None] for a in (q.half(), k, v)),
        is_causal=queries > 1,
        enable_gqa=True,
    )
    return inputs, out, fields, peer


def attention(b, length=4096):
    inputs, out, fields, peer = attention_problem(b, length, length)
    blocks = (length // 64, length // 8)
    kinds = torch.zeros(blocks, device=b.device, dtype=torch.uint8)
    sort_blocks = launcher(b, "fa_aux", "flash_attn_ext_blk", fields, blocks, 32)
    grid = (length // 8, HEADS), (32, 4), 16 * (3 * HEAD + 4 * 64)
    name = f"flash_attn_ext_f16_dk{HEAD}_dv{HEAD}"
    attend = launcher(b, "fa_f16", name, fields, *grid, bc_mask=False, **ONLY_A_MASK)

    def ours():
        sort_blocks(inputs[3], kinds)
        attend(*inputs, inputs[4], kinds, out)

    return ours, out, peer, peer()[0].transpose(0, 1)


def decode(b, keys=32768, simd_groups=4):
    inputs, out, fields, peer = attention_problem(b, 1, keys)
    parts, unused = b.poison(HEADS * 32 * (HEAD + 2)), inputs[4]
    grid = (1, HEADS, 32), (32, simd_groups), 2 * simd_groups * (3 * HEAD + 128)
    name = f"flash_attn_ext_vec_f16_dk{HEAD}_dv{HEAD}"
    constants = ONLY_A_MASK | {"nsg": simd_groups}
    attend = launcher(b, "fa_vec_f16", name, fields, *grid, **constants)
    name = "flash_attn_ext_vec_reduce"
    merge = launcher(b, "fa_aux", name, {"nrows": HEADS}, HEADS, 1024, DV=HEAD)
    steps = partial(attend, *inputs, unused, parts, unused), partial(merge, parts, out)
    b.kept = steps, peer
    return graph_of(*steps), out, graph_of(peer), peer()[0].transpose(0, 1)


def rms_norm(b, tokens=16384):
    x, weight, y = b.normal(tokens, WIDTH), b.normal(WIDTH), b.poison(tokens, WIDTH)
    fields = geometry(x, weight, y) | {"ne00_t": WIDTH // 4, "eps": 1e-5}
    inputs = [described("f32", a.shape) for a in (x, weight, weight)]
    for axis in 1, 2, 3:
        fields[f"nef{axis}"] = [each.counts[axis] for each in inputs]
        fields[f"nbf{axis}"] = [each.strides[axis] for each in inputs]
    call = launcher(b, "norm", "rms_norm_mul_f32_4", fields, tokens, 1024, 128)
    expected = F.rms_norm(x, [WIDTH], weight, 1e-5)
    return partial(call, x, weight, weight, y), y, 2 * x.nbytes / copy_rate(), expected


def rope(b, tokens=16384):
    x, y = b.normal(tokens, HEADS, HEAD), b.poison(tokens, HEADS, HEAD)
    positions = torch.arange(tokens, device=b.device, dtype=torch.int32) % 512
    fields = geometry(x, y) | {"n_dims": HEAD, "n_ctx_orig": 4096, "freq_base": 1e4}
    fields |= {"freq_scale": 1, "attn_factor": 1, "beta_fast": 32, "beta_slow": 1}
    call = launcher(b, "rope", "rope_norm_f32", fields, (HEADS, tokens), HEAD)
    frequencies = 1e4 ** (-torch.arange(0, HEAD, 2, device=b.device) / HEAD)
    turns = torch.exp(1j * positions[:, None, None] * frequencies)
    turned = torch.view_as_complex(x.view(tokens, HEADS, -1, 2)) * turns
    expected = torch.view_as_real(turned).view_as(x)
    return partial(call, x, positions, x, y), y, 2 * x.nbytes / copy_rate(), expected


CASES = {
    f"mv_{type_}": partial(matrix_vector, type_=type_, rows=VOCABULARY)
    for type_ in ["q4_0", "q4_K", "q6_K", "q8_0"]
}
CASES |= {
    f"mv_{type_}_up": partial(matrix_vector, type_=type_, rows=HIDDEN)
    for type_ in ["q4_0", "q4_K"]
}
CASES |= {
    f"mm_{type_}": partial(matrix_matrix, type_=type_)
    for type_ in ["q4_0", "q4_K", "f16"]
}
CASES |= {case.__name__: case for case in [attention, decode, rms_norm, rope]}


if __name__ == "__main__":
    options = parser_of(__doc__).parse_args()
    cases = {name: CASES[name] for name in options.names or CASES}
    report(cases, partial(Bench, "cuda", None), options.unchecked)
