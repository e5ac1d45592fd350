import metalloid as ml
import numpy as np
import pytest


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("causal", [None, "top_left", "bottom_right"])
def test_it_agrees_with_pytorch_in_float64(torch_device, causal):
    torch, device = torch_device
    q, k, v = (
        torch.tensor(normal(2, heads, length, 8, seed=seed), device=device)
        for seed, (heads, length) in enumerate([(4, 12), (2, 20), (2, 20)])
    )
    padding = torch.tensor(normal(2, 1, 1, 20) > -1, device=device)
    padding[..., 0] = True
    seen = padding.expand(2, 1, 12, 20).tril(
        {None: 20, "top_left": 0, "bottom_right": 8}[causal]
    )
    expected = torch.nn.functional.scaled_dot_product_attention(
        q.double(), k.double(), v.double(), seen, scale=0.3, enable_gqa=True
    )
    y = ml.ops.attention(q, k, v, 0.3, padding, causal)
    torch.testing.assert_close(y, expected.float())


def test_a_backward_pass_raises(torch_device):
    torch, device = torch_device
    x = torch.tensor(normal(2, 4, 12, 8), device=device)
    everything = torch.ones(12, dtype=torch.bool, device=device)
    y = ml.ops.attention(x, x, x.clone().requires_grad_(), mask=everything)
    with pytest.raises(NotImplementedError, match="no gradient"):
        y.sum().backward()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"q": normal(4, 3, 8)}, r"\(4, 3, 8\), k \(1, 2, 5, 8\).*batch, heads"),
        ({"q": normal(1, 3, 3, 8)}, "multiple of k's heads"),
        ({"q": normal(1, 4, 3, 7)}, "same batch and dim"),
        ({"v": normal(1, 2, 6, 8)}, "same batch, heads and length"),
        ({"v": normal(1, 2, 5, 4097)}, "4097, but the limit is 4096"),
        ({"k": normal(1, 2, 5, 8).astype("f2")}, "q .* float32.* k .* float16"),
        ({"mask": np.ones((5, 3), bool)}, r"\(5, 3\).*\(1, 4, 3, 5\)"),
        ({"mask": np.ones((1,) * 5, bool)}, "broadcasts"),
        ({"mask": np.ones(5, np.int32)}, "int32"),
        ({"causal": True}, "top_left"),
        ({"causal": "upper"}, "top_left"),
        ({"scale": float("nan")}, "finite"),
    ],
)
def test_bad_input(change, words):
    good = {"q": normal(1, 4, 3, 8), "k": normal(1, 2, 5, 8), "v": normal(1, 2, 5, 8)}
    with pytest.raises(ml.ArgumentError, match=words):
        ml.ops.attention(**{**good, **change})
