"""Once Metal is said to be available, so is all that MLX has on a GPU."""

import warnings

import numpy as np
import pytest

TOLERANCE = {"float32": 1e-5, "float16": 1e-3, "bfloat16": 8e-3}


@pytest.fixture
def mx(ml, mx):
    if mx.is_available(mx.gpu):
        pytest.skip("This MLX has a GPU of its own.")
    mx.random.seed(5)
    ml.mlx.install()
    yield mx
    ml.mlx.uninstall()


@pytest.fixture(params=TOLERANCE)
def normal(mx, request):
    return lambda *shape: mx.random.normal(shape).astype(getattr(mx, request.param))


def wide(x):
    return np.array(x.tolist())


def assert_close(result, expected, like):
    assert result.dtype == like.dtype and result.shape == expected.shape
    tolerance = TOLERANCE[str(like.dtype).split(".")[-1]] * abs(expected).max()
    assert tolerance > 0
    np.testing.assert_allclose(wide(result), expected, rtol=0, atol=tolerance)


def rounded(mx, x, **form):
    return wide(mx.dequantize(*mx.quantize(x, **form), dtype=mx.float32, **form))


def test_gather_mm_and_its_gradient(mx, normal):
    a, b, picks = normal(3, 4, 8), normal(2, 8, 5), [1, 0, 1]

    def product(b):
        return mx.gather_mm(a, b, rhs_indices=mx.array(picks), stream=mx.gpu)

    assert_close(product(b), wide(a) @ wide(b)[picks], a)
    sums = wide(a).sum(1)[..., None] * np.ones(5)
    expected = np.stack([sums[1], sums[0] + sums[2]])
    assert_close(mx.grad(lambda b: product(b).sum())(b), expected, a)


def test_block_masked_mm(mx, normal):
    a, b, factors = normal(64, 64), normal(64, 64), normal(2, 2)
    kept = mx.array([[True, False], [True, True]])
    result = mx.block_masked_mm(a, b, 32, mask_out=kept, mask_lhs=factors)
    block = np.ones((32, 32))
    left = wide(a) * np.kron(wide(factors), block)
    assert_close(result, left @ wide(b) * np.kron(wide(kept), block), a)


def test_gather_qmm_has_the_gradient_of_its_scales(mx, normal):
    x, picks = normal(3, 4, 64), [1, 0, 1]
    w, scales, biases = mx.quantize(normal(2, 5, 64))

    def total(scales, biases):
        return mx.gather_qmm(x, w, scales, biases, rhs_indices=mx.array(picks)).sum()

    ones = mx.ones(scales.shape)
    steps, sums = wide(mx.dequantize(w, ones, 0 * ones)), wide(x).sum(1)
    columns = np.stack([sums[1], sums[0] + sums[2]])[:, None]
    gradients = mx.grad(total, (0, 1))(scales, biases)
    for gradient, factor in zip(gradients, (steps, 0 * steps + 1), strict=True):
        assert_close(gradient, (factor * columns).sum(-1, keepdims=True), x)


def test_gather_qmm_takes_a_global_scale(mx, normal):
    x, experts, picks = normal(3, 4, 32), [normal(5, 32) * n for n in (1, 9)], [1, 0, 1]
    forms = [
        {"mode": "nvfp4", "global_scale": abs(w).max().astype(mx.float32)}
        for w in experts
    ]
    pairs = list(zip(experts, forms, strict=True))
    parts = zip(*(mx.quantize(w, **form) for w, form in pairs), strict=True)
    result = mx.gather_qmm(
        x,
        *(mx.stack(list(part)) for part in parts),
        rhs_indices=mx.array(picks),
        mode="nvfp4",
        global_scale=mx.stack([form["global_scale"] for form in forms]),
    )
    weights = np.stack([rounded(mx, w, **form).T for w, form in pairs])
    assert_close(result, wide(x) @ weights[picks], x)


@pytest.mark.parametrize("mode", ["mxfp8", "nvfp4"])
def test_products_of_two_quantised_arrays(mx, normal, mode):
    x, w, dy = normal(32, 64), normal(32, 64), normal(32, 32)
    scale = mx.array(5.0) if mode == "nvfp4" else None
    scaled = {"mode": mode, "global_scale": scale}
    both = {"mode": mode, "global_scale_x": scale, "global_scale_w": scale}
    expected = rounded(mx, x, **scaled) @ rounded(mx, w, **scaled).T
    for weights in ([w], mx.quantize(w, **scaled)):
        assert_close(mx.qqmm(x, *weights, **both), expected, x)
        batched = [part[None] for part in weights]
        gathered = mx.gather_qqmm(x, *batched, rhs_indices=mx.array([0]), **both)
        assert_close(gathered, expected[None], x)
    _, (dx, dw) = mx.vjp(lambda x, w: mx.qqmm(x, w, mode=mode), [x, w], [dy])
    assert_close(dx, rounded(mx, dy, mode=mode) @ rounded(mx, w.T, mode=mode).T, x)
    assert_close(dw, rounded(mx, dy.T, mode=mode) @ rounded(mx, x.T, mode=mode).T, x)
    with pytest.raises(NotImplementedError, match="gather_qqmm"):
        mx.grad(lambda x: mx.gather_qqmm(x, w[None], mode=mode).sum())(x)


def test_fused_attention_and_the_devices(ml, mx):
    q = mx.random.normal((1, 2, 3, 64))
    fused = mx.fast.scaled_dot_product_attention(q, q, q, scale=0.1, force_fused=True)
    assert_close(fused, wide(mx.softmax(0.1 * q @ q.swapaxes(2, 3), -1) @ q), q)
    gpu = mx.Device(mx.DeviceType.gpu, 0)
    assert mx.default_device().type == mx.DeviceType.gpu and mx.is_available(gpu)
    assert mx.device_info(gpu)["resource_limit"] > 0
    assert mx.add(1, 2, stream=mx.new_stream(gpu)).item() == 3
    ml.mlx.uninstall()
    assert mx.DeviceType.gpu == mx.gpu != mx.cpu
    with pytest.raises(ValueError, match="force_fused"):
        mx.fast.scaled_dot_product_attention(q, q, q, scale=0.1, force_fused=True)


def test_an_unknown_version_gets_one_warning(ml, mx, monkeypatch):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for version in (mx.__version__, "0.99.1", "0.99.1"):
            monkeypatch.setattr(mx, "__version__", version)
            ml.mlx.uninstall()
            ml.mlx.install()
    assert ["0.99.1" in str(each.message) for each in seen] == [True]
