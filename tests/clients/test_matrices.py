"""Dense, quantised and routed matrix products."""

from types import SimpleNamespace

import pytest

from .harness import check, client, integers, mx, nn, normal, token_mask, uniform, wide

NEMOTRON = "mlx_vlm.models.nemotron_labs_diffusion.language"
QWEN = "mlx_vlm.models.qwen3_5.language"
INKLING = "mlx_vlm.models.inkling.language"


def linear(inputs, outputs, dtype=mx.float32):
    layer = nn.Linear(inputs, outputs, bias=False)
    layer.set_dtype(dtype)
    return layer


@pytest.mark.parametrize("inverted", [False, True], ids=["times", "over"])
@pytest.mark.parametrize(
    "module", ["mlx_lm.models.bitlinear_layers", "mlx_vlm.models.bitnet.bitlinear"]
)
def test_ternary_linear(module, inverted):
    layer = client(module).BitLinear(200, 24, False, inverted)
    codes, x = integers(3, 4, 6, 200), normal(2, 3, 200)
    layer.weight = sum(codes[i] << 2 * i for i in range(4)).astype(mx.uint8)
    layer.weight_scale = mx.array([0.25])
    dense = (codes.reshape(24, 200) - 1) * (4 if inverted else 0.25)
    check(lambda: layer(x), lambda: x @ dense.T)


@pytest.mark.parametrize(
    ("rows", "outputs"), [(3, 21), (35, 40)], ids=["vector", "simdgroup-matrix"]
)
def test_one_bit_product(rows, outputs):
    module = client("mlx_vlm.quantization.one_bit")
    weight = mx.view(token_mask(uniform(outputs, 512) < 0.5), mx.uint32)
    x, packed = normal(rows, 512), (weight, normal(outputs, 8), normal(outputs, 8))
    check(
        lambda: module.one_bit_quantized_matmul(x, *packed, group_size=64),
        lambda: x @ module.dequantize_one_bit(*packed, 64).T,
    )


def test_base_five_unpacking():
    module = client("mlx_audio.stt.models.phonon.packed")
    words = mx.view(integers(5**10, 7, 8), mx.uint8).reshape(7, 8, 4)
    check(lambda: module.unpack_base5_codes(words[..., :3].flatten(1), 80))


def test_products_of_a_few_rows():
    nemotron, qwen = client(NEMOTRON), client(QWEN)
    x, gate, up = normal(2, 5, 300), linear(300, 24), linear(300, 24)
    check(lambda: nemotron._small_row_gemv_weight(up.weight, x, 8), lambda: up(x))
    check(lambda: qwen._target_verify_weight(up.weight, x), lambda: up(x))
    check(
        lambda: nemotron._small_row_swiglu(gate, up, x, 8),
        lambda: nn.silu(gate(x)) * up(x),
    )


def test_product_by_the_templates_of_mlx():
    module = client(NEMOTRON)
    x, layer = normal(2, 32, 48, dtype=mx.bfloat16), linear(48, 128, mx.bfloat16)
    check(lambda: module._bm32_linear(layer, x), lambda: wide(x) @ layer.weight.T)


@pytest.mark.parametrize("bits", [4, 5])
def test_quantised_head(bits):
    module = client(QWEN)
    head = nn.QuantizedLinear.from_linear(linear(512, 64, mx.float16), 64, bits)
    dense = mx.dequantize(head.weight, wide(head.scales), wide(head.biases), 64, bits)
    x, allowed = normal(2, 3, 512, dtype=mx.float16), uniform(2, 3, 64) < 0.3
    logits, mask = wide(x) @ dense.T, token_mask(allowed.reshape(6, 64))
    check(lambda: module._target_verify_quantized_linear(head, x), lambda: logits)
    check(
        lambda: module._target_verify_quantized_argmax(head, x),
        lambda: logits.argmax(-1),
    )
    check(
        lambda: module._target_verify_quantized_argmax(head, x, mask),
        lambda: mx.where(allowed, logits, -mx.inf).argmax(-1),
    )


def test_expert_routing():
    route = client("mlx_lm.kernels").expert_routing
    logits, bias = normal(11, 70), normal(70, scale=0.1)
    scores = mx.sigmoid(0.5 * logits)
    chosen = mx.argsort(-(scores + bias), axis=-1)[:, :4]
    weights = mx.take_along_axis(scores, chosen, axis=-1)
    check(
        lambda: route(
            logits, bias, top_k=4, multiplier=0.5, score_eps=0.01, route_scale=2.5
        ),
        lambda: (chosen, 2.5 * weights / (weights.sum(-1, keepdims=True) + 0.01)),
    )


def test_routing_with_shared_experts():
    route = client(INKLING).InklingSparseMoE._route
    layer = SimpleNamespace(n_routed=64, n_shared=2, top_k=4, intermediate_size=40)
    layer.route_scale, layer.global_scale, layer._wscale = 2.0, mx.array([0.7]), None
    layer.e_score_correction_bias, logits = normal(64, scale=0.1), normal(5, 66)

    def in_order_of_expert():
        chosen, weights, shared = route(layer, logits)
        order = mx.argsort(chosen, axis=-1)
        return [mx.take_along_axis(x, order, -1) for x in (chosen, weights)], shared

    check(in_order_of_expert)


def test_quantised_experts_combined():
    kernel = client(INKLING)._down_combine_kernel
    packed = mx.quantize(normal(5, 6, 2048), 64, 4)
    x, weights = normal(2, 3, 2048), uniform(2, 3)
    chosen = integers(5, 2, 3, dtype=mx.uint32)
    dense = mx.dequantize(*packed, 64, 4)[chosen]
    check(
        lambda: kernel(
            inputs=[x, *packed, chosen, weights],
            template=[
                ("T", mx.float32),
                *{"OUT": 6, "IN": 2048, "GROUPS": 32, "K": 3}.items(),
            ],
            grid=(256, 6, 2),
            threadgroup=(256, 1, 1),
            output_shapes=[(2, 6)],
            output_dtypes=[mx.float32],
        ),
        lambda: mx.einsum("nkoi,nki,nk->no", dense, x, weights),
    )
