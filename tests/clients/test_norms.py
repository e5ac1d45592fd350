"""Kernels that fuse a norm with its neighbours, and mix residual streams."""

import pytest

from .harness import check, client, mx, nn, normal, rms_norm, uniform, wide

EPS = 1e-3
BF16 = mx.bfloat16


def rotate_pairs(x, angles):
    even, odd = x[..., ::2], x[..., 1::2]
    cos, sin = mx.cos(angles), mx.sin(angles)
    pairs = mx.stack([even * cos - odd * sin, odd * cos + even * sin], axis=-1)
    return pairs.reshape(x.shape)


@pytest.mark.parametrize("dtype", [mx.float32, BF16], ids=str)
def test_norm_add_norm(dtype):
    kernels = client("mlx_lm.kernels")
    branch, stream = normal(2, 3, 600, dtype=dtype), normal(2, 3, 600)
    alpha, beta, weight = normal(3, 600)
    norm = nn.RMSNorm(600, EPS)
    norm.weight = uniform(600, low=0.5)

    def fused(next_norm):
        gates = {"alpha": alpha, "beta": beta, "post_weight": weight, "post_eps": EPS}
        return kernels.norm_add_norm(branch, stream, next_norm=next_norm, **gates)

    scaled = rms_norm(weight.astype(dtype) * branch, EPS).astype(dtype)
    total = alpha * stream + beta * scaled
    tolerance = 1e-2 if dtype == BF16 else None
    check(lambda: fused(norm), lambda: (total, norm(total)), tolerance=tolerance)
    check(lambda: fused(None), lambda: total, tolerance=tolerance)
    check(lambda: kernels.pre_norm(stream, norm, dtype=dtype), lambda: norm(stream))


def test_post_expert_norm_combine():
    combine = client("mlx_lm.kernels").post_expert_norm_combine
    experts, weights, scale = normal(3, 4, 200), uniform(3, 4), normal(200)
    check(
        lambda: combine(experts, weights, norm_weight=scale, eps=EPS),
        lambda: (rms_norm(experts * scale, EPS) * weights[..., None]).sum(axis=-2),
    )


def test_query_and_key_norms():
    kernels = client("mlx_lm.kernels")
    heads = normal(2, 3, 12, 80)
    packed, offset = heads.flatten(-2), mx.array([0, 17])
    sizes = {"n_heads": 4, "n_kv_heads": 2, "head_dim": 80}
    sizes |= {"eps": EPS, "query_scale": 0.3}
    normed = 0.3 * rms_norm(heads[:, :, :4], EPS), rms_norm(heads[:, :, 4:6], EPS)
    positions = (offset[:, None] + mx.arange(3))[..., None, None]
    angles = positions * 1e4 ** (-mx.arange(40) / 40)
    check(lambda: kernels.qk_norm(packed, **sizes), lambda: normed)
    check(
        lambda: kernels.qk_norm_rope(packed, rope_base=1e4, offset=offset, **sizes),
        lambda: [rotate_pairs(x, angles) for x in normed],
    )


def test_norm_and_gate_of_strided_views():
    norm_and_gate = client("mlx_lm.kernels").rms_norm_sigmoid_gate
    x, gate = normal(2, 3, 4, 80), normal(2, 3, 500)[..., 100:420]
    check(
        lambda: norm_and_gate(x.swapaxes(1, 2), gate, eps=EPS),
        lambda: rms_norm(x, EPS).flatten(-2) * mx.sigmoid(gate),
    )


@pytest.mark.parametrize("lengths", [(5,), (2, 3)], ids=["single", "double"])
def test_flux_norm_and_rotation(lengths):
    blocks = client("mlx_vlm.models.bonsai.klein_fast.blocks")
    spec = blocks.Flux2KleinBlockSpec(dim=128, num_heads=2, head_dim=64)
    if len(lengths) == 1:
        kernel = blocks._get_fused_single_norm_rope_kernel(spec, *lengths)
        width = spec.qkv_mlp_out_dim
    else:
        kernel = blocks._get_fused_double_norm_rope_kernel(spec, *lengths)
        width = 3 * spec.dim
    streams = [normal(2, length, width, dtype=BF16) for length in lengths]
    weights = [normal(2, 64, dtype=BF16) for _ in lengths]
    angles = uniform(5, 32, high=6)

    def fused():
        norms = [weight for pair in weights for weight in pair]
        return kernel(
            inputs=[*streams, *norms, mx.cos(angles), mx.sin(angles)],
            template=[("T", BF16)],
            grid=(2 * 5 * 2 * 32, 1, 1),
            threadgroup=(32, 1, 1),
            output_shapes=[(2, 2, 5, 64)] * 3,
            output_dtypes=[BF16] * 3,
        )

    def normed(stream, weight):
        q, k, v = stream[..., :384].reshape(2, -1, 3, 2, 64).transpose(2, 0, 3, 1, 4)
        eps = spec.rms_norm_eps
        return mx.stack([rms_norm(q, eps) * weight[0], rms_norm(k, eps) * weight[1], v])

    # The text's tokens come before the image's.
    q, k, v = mx.concatenate(list(map(normed, streams, weights))[::-1], axis=-2)
    check(fused, lambda: (rotate_pairs(q, angles), rotate_pairs(k, angles), v))


@pytest.mark.parametrize(
    "module", ["mlx_lm.models.kimi_k3", "mlx_vlm.models.kimi_k3.language"]
)
def test_attention_over_residuals(module):
    module = client(module)
    blocks = module.ResidualBlocks(EPS)
    for block in normal(3, 2, 2, 600):
        blocks.append(block)
    partial, weight = normal(2, 2, 600), normal(600, scale=0.05)
    check(lambda: module._attn_res_mix(blocks, partial, weight, EPS))


def test_sinkhorn():
    module = client("mlx_lm.models.deepseek_v41")
    matrices = uniform(300, 4, 4, low=0.1)
    check(lambda: module._sinkhorn(matrices, iters=5, eps=mx.array([EPS])))


def test_hyper_connection():
    module = client("mlx_vlm.models.deepseek_v4.hyper_connection")
    x = normal(2, 3, 4, 64, dtype=BF16)
    inputs = x, wide(x), normal(2, 3, 24), uniform(3), normal(24), 4, 5, 1e-6
    check(lambda: module._hc_kernel(*inputs), lambda: module._hc_ops(*inputs))
