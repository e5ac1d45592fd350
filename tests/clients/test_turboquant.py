"""mlx-vlm's quantised cache of keys and values.

The quantisers are compared with the package's fallbacks. All else is compared
with dense products of the vectors that those fallbacks dequantise.
"""

import pytest

from .harness import attention, check, client, gates_shut, integers, mx, normal

# Not a power of two. For those the package quantises under a Hadamard rotation,
# and several of its kernels are then handed the dense one.
DIM = 96
TOKENS = 70


@pytest.fixture
def tq():
    return client("mlx_vlm.turboquant")


@pytest.fixture
def withhold(tq, monkeypatch):
    """Takes a kernel away, so that the package turns to its next choice."""
    return lambda factory: monkeypatch.setattr(tq, factory, lambda *_, **__: None)


def encode(codec, vectors):
    """The quantised state and what it stands for, made with no kernel."""
    with gates_shut():
        state = codec.quantize(vectors)
        return state, codec.dequantize(state)


def test_packing(tq):
    values = integers(8, 5, 45, dtype=mx.uint32)
    check(lambda: tq._pack_lowbit(values, 3))
    with gates_shut():
        packed = tq._pack_lowbit(values, 3)
    check(lambda: tq._unpack_lowbit(packed, 3, 45), lambda: values)


@pytest.mark.parametrize(
    ("codec", "withheld"),
    [
        ("_TurboQuantMSECodec", None),
        ("_TurboQuantMSECodec", "_fused_norot_quantize_kernel"),
        ("_TurboQuantProdCodec", None),
    ],
)
def test_quantiser(tq, withhold, codec, withheld):
    if withheld:
        withhold(withheld)
    codec, vectors = getattr(tq, codec)(DIM, 3, 0), normal(2, 2, 1, DIM)
    check(lambda: tuple(codec.quantize(vectors)))


def test_quantiser_of_keys_and_values(tq):
    # With fewer than 8 SIMD groups, the kernel adds up sums that it never wrote.
    keys, values = normal(2, 2, 2, 1, 240)

    def run():
        cache = tq.TurboQuantKVCache(3.5)
        cache.update_and_fetch(keys, values)
        return [tuple(state) for state in cache.state]

    check(run)


@pytest.mark.parametrize(
    ("codec", "dim", "bits", "repeats", "withheld", "launches"),
    [
        ("_TurboQuantMSECodec", DIM, 3, 2, None, 1),
        ("_TurboQuantMSECodec", DIM, 3, 2, "_mse_score_tiled_kernel", 1),
        ("_TurboQuantProdCodec", DIM, 4, 1, None, 1),
        ("_TurboQuantProdCodec", DIM, 4, 2, None, 1),
        ("_TurboQuantPolarProdCodec", 64, 4, 2, None, 1),
        ("_TurboQuantPolarProdCodec", 64, 4, 2, "_polar_turbo_score_repeat_kernel", 2),
    ],
)
def test_scores(tq, withhold, codec, dim, bits, repeats, withheld, launches):
    if withheld:
        withhold(withheld)
    codec, queries = getattr(tq, codec)(dim, bits, 0), normal(2, 2, repeats, 1, dim)
    state, keys = encode(codec, normal(2, 2, TOKENS, dim))
    check(
        lambda: codec.score(queries, state),
        lambda: queries @ keys[:, :, None].swapaxes(-1, -2),
        launches=launches,
    )


@pytest.mark.parametrize(
    ("method", "repeats", "weigh"),
    [
        ("weighted_sum", 1, lambda x: x),
        ("weighted_sum", 2, lambda x: x),
        ("weighted_sum_from_scores", 2, lambda x: mx.softmax(x, axis=-1)),
        (
            "weighted_sum_stats_from_scores",
            2,
            lambda x: mx.exp(x - x.max(-1, keepdims=True)),
        ),
    ],
)
def test_weighted_sum(tq, method, repeats, weigh):
    codec, scores = tq._TurboQuantMSECodec(DIM, 3, 0), normal(2, 2, repeats, 1, TOKENS)
    state, values = encode(codec, normal(2, 2, TOKENS, DIM))

    def run():
        result = getattr(codec, method)(scores, state)
        return result[0] if isinstance(result, tuple) else result

    check(run, lambda: weigh(scores) @ values[:, :, None])


def filled_cache(tq, mode, bits, shape):
    """A cache whose keys are coded by `mode`, with its keys and its values."""
    cache, (keys, values) = tq.TurboQuantKVCache(bits), normal(2, *shape)
    cache.key_codec = tq._build_codec(keys, bits, mode, 0)
    cache.value_codec = tq._build_codec(values, bits, "mse", 1)
    key_state, keys = encode(cache.key_codec, keys)
    value_state, values = encode(cache.value_codec, values)
    cache.state = key_state, value_state
    return cache, keys, values


@pytest.mark.parametrize(
    ("method", "mode", "shape", "queries", "launches"),
    [
        ("decode_attention", "mse", (2, 1, TOKENS, DIM), 1, 1),
        ("decode_attention", "mse", (1, 1, 2100, 64), 1, 2),
        ("decode_attention", "prod", (2, 2, TOKENS, DIM), 1, 2),
        ("prefill_attention", "prod", (2, 2, TOKENS, DIM), 3, 2),
    ],
    ids=["one-pass", "two-pass", "scores-then-values", "prefill"],
)
def test_attention(tq, method, mode, shape, queries, launches):
    cache, keys, values = filled_cache(tq, mode, 3, shape)
    batch, heads, _, dim = shape
    q = normal(batch, 2 * heads, queries, dim)
    check(
        lambda: getattr(cache, method)(q, scale=0.1),
        lambda: attention(q, keys, values, 0.1),
        launches=launches,
    )


@pytest.mark.parametrize(
    ("kind", "bits", "shape", "withheld"),
    [
        ("integer", 3, (2, 2, TOKENS, DIM), None),
        ("integer", 3, (1, 1, 1100, DIM), "_fully_fused_decode_kernel"),
        ("integer", 3, (8, 8, 5, 288), "_fully_fused_decode_kernel"),
        ("split", 3.5, (2, 2, TOKENS, DIM), None),
    ],
    ids=["whole", "tiles-of-values", "tiles-of-tokens", "split"],
)
def test_fused_decoding(tq, withhold, kind, bits, shape, withheld):
    if withheld:
        withhold(withheld)
    cache, keys, values = filled_cache(tq, "prod", bits, shape)
    decode = getattr(cache, f"_compiled_{kind}_decode_attention")
    batch, heads, _, dim = shape
    q = normal(batch, heads, 2, 1, dim, scale=0.1)
    check(
        lambda: decode(q, *cache.state),
        lambda: attention(q.flatten(1, 2), keys, values, 1).reshape(q.shape),
    )


@pytest.mark.xfail(
    raises=AssertionError,
    strict=True,
    reason="mlx-vlm hands this kernel the dense rotation, though it quantised "
    "values of a power-of-two size under the Hadamard one",
)
def test_fused_decoding_of_a_power_of_two(tq, withhold):
    test_fused_decoding(tq, withhold, "integer", 3, (2, 2, TOKENS, 64), None)
