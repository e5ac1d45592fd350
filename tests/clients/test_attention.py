"""Attention, its masks and its rotary embeddings."""

import pytest

from .harness import attention, check, client, integers, mx, normal, token_mask, uniform

MOSSFORMER = "mlx_audio.sts.models.mossformer2_se.flash_attention_kernels"
ROPE = "mlx_vlm.models.rope_utils"


@pytest.mark.parametrize("variant", ["simple_kernel", "fused_kernel"])
def test_squared_relu_attention(variant):
    variants = client(MOSSFORMER).FlashAttentionImplementations
    q, k, v = normal(3, 2, 3, 19, 8)
    check(
        lambda: getattr(variants, variant)(q, k, v), lambda: variants.standard(q, k, v)
    )


def test_scaled_product():
    # The package defines this kernel and never calls it.
    kernel = client(MOSSFORMER).fused_multiply_add
    a, b, scale = normal(300), normal(300), normal(1)
    check(
        lambda: kernel(
            inputs=[a, b, scale],
            grid=(300, 1, 1),
            threadgroup=(256, 1, 1),
            output_shapes=[a.shape],
            output_dtypes=[a.dtype],
        ),
        lambda: a * b * scale,
    )


@pytest.mark.parametrize(("tokens", "launches"), [(70, 1), (4110, 2)])
def test_ragged_decoding(tokens, launches):
    decode = client("mlx_vlm.models.qwen3_5.language")._qwen3_5_ragged_decode_attention
    q = normal(2, 2, 1, 64, dtype=mx.float16)
    k, v = normal(2, 2, 1, tokens, 64, dtype=mx.float16)
    allowed = mx.arange(tokens) >= mx.array([0, 9]).reshape(2, 1, 1, 1)
    check(
        lambda: decode(q, k, v, [0, 9], 0.25),
        lambda: attention(q, k, v, 0.25, allowed),
        launches=launches,
    )


def test_block_sparse_prefill():
    module = client("mlx_vlm.models.minimax_m3_vl.language")
    q = normal(1, 2, 3, 64, dtype=mx.float16)
    k, v = normal(2, 1, 1, 340, 64, dtype=mx.float16)
    blocks = mx.array([[[0, 7, 20], [3, -1, 21], [5, 6, 21]]])
    positions, keys = mx.array([[330, 337, 339]]), mx.arange(340)
    allowed = (keys // 16 == blocks[..., None]).any(-2) & (keys <= positions[..., None])
    check(
        lambda: module._minimax_m3_sparse_prefill_attention(
            q, k, v, blocks, positions, 0.125, 16
        ),
        lambda: attention(q, k, v, 0.125, allowed),
    )


@pytest.mark.parametrize("sized_by_keys", [False, True], ids=["template", "shape"])
def test_banded_mask(sized_by_keys):
    mask = client("mlx_vlm.models.inkling.language").banded_additive_mask
    relative, projection = normal(2, 5, 3, 8), normal(8, 6)
    keys = normal(2, 1, 19, 4) if sized_by_keys else None
    check(lambda: mask(relative, projection, 14, 19, 10, 6, shape_ref=keys))


def test_grammar_mask():
    apply = client("mlx_vlm.structured")._apply_llguidance_mask
    logits, allowed = normal(2, 320, dtype=mx.bfloat16), uniform(2, 320) < 0.5
    check(
        lambda: apply(logits, token_mask(allowed)),
        lambda: mx.where(allowed, logits, -mx.inf),
    )


@pytest.mark.parametrize("style", ["interleaved", "sectioned_even_odd"])
def test_rotary_embedding_from_positions(style):
    embedding = client(ROPE).MRoPERotaryEmbedding
    q, k, positions = normal(2, 4, 5, 40), normal(2, 2, 5, 40), integers(50, 3, 2, 5)

    def run():
        rope = embedding(32, mrope_section=[6, 5, 5], style=style)
        return rope.apply_rotary(q, k, positions)

    check(run, launches=2)


def test_rotary_embedding_from_tables():
    module = client(ROPE)
    q, k = normal(2, 4, 5, 40), normal(2, 2, 5, 40)
    cos, sin = uniform(2, 3, 2, 5, 32, low=-1)
    check(
        lambda: module.apply_rotary_pos_emb_even_odd(q, k, cos[0], sin[0]), launches=2
    )
    check(
        lambda: module.apply_multimodal_rotary_pos_emb(
            q, k, cos, sin, mrope_section=[6, 5, 5], style="sectioned_half_split"
        ),
        launches=2,
    )
