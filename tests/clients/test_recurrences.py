"""Recurrent layers, of which mlx-lm, mlx-vlm and mlx-audio each hold copies."""

import pytest

from .harness import check, client, mx, normal, uniform

B, T = 2, 5
QWEN = "mlx_vlm.models.qwen3_5.gated_delta"


def delta_inputs(key_dim=64, vector_gate=False, dtype=mx.float32):
    """q, k, v, g, beta and the state, with two value heads to a key head."""
    q, k = (normal(B, T, 2, key_dim, dtype=dtype, scale=key_dim**-0.5) for _ in "qk")
    gate = uniform(B, T, 4, *[key_dim] * vector_gate, low=0.5)
    state = normal(B, 4, 24, key_dim)
    return q, k, normal(B, T, 4, 24, dtype=dtype), gate, uniform(B, T, 4), state


def padding():
    return mx.arange(T) >= mx.array([[0], [2]])


@pytest.mark.parametrize("masked", [False, True], ids=["whole", "masked"])
@pytest.mark.parametrize("vector_gate", [False, True], ids=["scalar", "vector"])
@pytest.mark.parametrize(
    "module",
    [
        "mlx_lm.models.gated_delta",
        "mlx_audio.lm.models.gated_delta",
        "mlx_vlm.models.gated_delta",
        QWEN,
    ],
)
def test_gated_delta(module, vector_gate, masked):
    module = client(module)
    inputs = delta_inputs(vector_gate=vector_gate)
    mask = padding() if masked else None

    def run(recurrence):
        y, state = recurrence(*inputs, mask)
        # The two paths leave different values at padded tokens.
        return mx.where(mask[..., None, None], y, 0) if masked else y, state

    check(lambda: run(module.gated_delta_kernel), lambda: run(module.gated_delta_ops))


@pytest.mark.parametrize("variant", ["gated_delta_kernel", "gated_delta_kernel_xtree"])
def test_gated_delta_with_128_features(variant):
    module = client("mlx_lm.models.gated_delta")
    inputs = delta_inputs(128, dtype=mx.bfloat16)
    check(
        lambda: getattr(module, variant)(*inputs),
        lambda: module.gated_delta_ops(*inputs),
    )


@pytest.mark.parametrize("masked", [False, True], ids=["whole", "masked"])
def test_gated_delta_for_speculation(masked):
    module = client(QWEN)
    q, k, v, a, b, state = delta_inputs()
    rest = a, b, normal(4), normal(4), state
    mask = padding() if masked else None
    check(lambda: module.gated_delta_update_with_states(q, k, v, *rest, mask))
    check(lambda: module.gated_delta_state_update(k, v, *rest, mx.array([3, 4]), mask))


def test_gated_delta_accepts_states():
    module = client(QWEN)
    history = normal(3, T, 2, 4, 8), normal(3, T + 3, 10)
    live = normal(3, 2, 4, 8), normal(3, 3, 10)
    accepted = mx.array([2, -1, 4])
    check(lambda: module.gated_delta_accept_states(*history, *live, accepted, 4))


def ssm_inputs(tokens):
    """x, A_log, B, C, D, dt and its bias, with four heads in two groups."""
    x, dt = normal(B, tokens, 4, 12), normal(B, tokens, 4)
    b, c = normal(2, B, tokens, 2, 64)
    return x, normal(4), b, c, normal(4), dt, normal(4)


@pytest.mark.parametrize(
    "module", ["mlx_lm.models.ssm", "mlx_audio.lm.models.ssm", "mlx_vlm.models.ssm"]
)
def test_ssm_step(module):
    module = client(module)
    inputs = *ssm_inputs(1), normal(B, 4, 12, 64), (0.001, 100.0)
    check(lambda: module.ssm_update_kernel(*inputs), lambda: module.ssm_attn(*inputs))


def test_ssm_from_no_state():
    module = client("mlx_audio.lm.models.ssm")
    inputs, limits = ssm_inputs(T), (0.001, 100.0)
    check(
        lambda: module.ssm_initial_kernel(*inputs, limits),
        lambda: module.ssm_attn(*inputs, None, limits),
    )


def test_selective_scan():
    module = client("mlx_audio.sts.models.nemotron_reuse.mamba")
    x, dt, a = normal(B, T, 300), uniform(B, T, 300), -uniform(300, 16)
    b, c, d = normal(B, T, 16), normal(B, T, 16), normal(300)
    check(lambda: module.selective_scan(x, dt, a, b, c, d))


@pytest.mark.parametrize(
    "module", ["mlx_lm.models.rwkv7", "mlx_vlm.models.rwkv7.language"]
)
def test_rwkv7(module):
    module = client(module)
    r, k, v, a, b = normal(5, B, T, 2, 64, scale=0.2)
    inputs, start = (r, uniform(B, T, 2, 64), k, v, a, b), normal(B, 2, 64, 64)

    def stepwise():
        state, outputs = start, []
        for t in range(T):
            y, state = module._wkv7_step_ops(*(x[:, t] for x in inputs), state)
            outputs.append(y.squeeze(-1))
        return mx.stack(outputs, axis=1), state

    check(lambda: module.wkv7_kernel(*inputs, start), stepwise)


def test_encodec_lstm():
    # A batch of one: with more, the kernel indexes past its outputs.
    layer = client("mlx_audio.codec.models.encodec.encodec").LSTM(12, 40)
    layer.Wx, layer.Wh = normal(160, 12, scale=0.3), normal(160, 40, scale=0.3)
    layer.bias = normal(160)
    x = normal(1, T, 12)
    check(lambda: layer(x), launches=T)


def test_kimi_short_convolution():
    layer = client("mlx_vlm.models.kimi_k3.language").ShortConv1d(70, 4)
    layer.eval()
    x, state = normal(B, 1, 70), normal(B, 3, 70)
    check(lambda: layer(x, state, None, None))


def test_inkling_short_convolution():
    layer = client("mlx_vlm.models.inkling.language").InklingShortConvolution(70, 4, 0)
    x, residual, state = normal(B, T, 70), normal(B, T, 70), normal(B, 3, 70)

    def run():
        cache = [state]
        return layer(x, cache, residual=residual), cache

    check(run)
