"""Products and attention against float64, at sizes where 32-bit arithmetic fails."""

import importlib

import metalloid as ml
import pytest

torch = pytest.importorskip("torch", reason="The float64 reference needs PyTorch.")

by_both = pytest.mark.parametrize(
    "tuning", [None, {"use_libraries": False}], ids=["library", "msl"]
)


@pytest.fixture
def reference(pytestconfig, monkeypatch):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "bench")
    torch.manual_seed(0)
    return importlib.import_module("matrix_reference")


@pytest.fixture
def random(large_gpu, reference):
    def make(*shape, dtype=torch.bfloat16):
        return reference.random(*shape, dtype=dtype, device="cuda")

    return make


@by_both
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_the_einsum_past_2_to_the_32_results(reference, random, dtype, tuning):
    a, b = random(272, 4096, 40, dtype=dtype), random(272, 4096, 40, dtype=dtype)
    out = reference.poisoned(272, 4096, 4096, like=a)
    ml.ops.einsum("b i d, b j d -> b i j", a, b, out=out, tuning=tuning)
    assert reference.product_error(out, a, b.mT) <= 1


@by_both
@pytest.mark.parametrize(
    ("batch", "m", "k", "n"),
    [
        (65535, 16, 24, 16),
        (65536, 16, 24, 16),
        (65537, 16, 24, 16),
        (65552, 256, 256, 1),
        (129, 4096, 1, 4096),
        (32, 4096, 40, 4096),
        (128, 4096, 40, 4096),
    ],
)
def test_large_batches_and_inputs(reference, random, batch, m, k, n, tuning):
    a, b = random(batch, m, k), random(batch, k, n)
    out = reference.poisoned(batch, m, n, like=a)
    ml.ops.matmul(a, b, out=out, tuning=tuning)
    assert reference.product_error(out, a, b) <= 1


@by_both
def test_one_matrix_past_2_to_the_32_elements(reference, random, tuning):
    a, b = random(17, 2**20, 256), random(256, 16)
    out = reference.poisoned(17 * 2**20, 16, like=a)
    ml.ops.matmul(a.view(-1, 256), b, out=out, tuning=tuning)
    assert reference.product_error(out.view(17, -1, 16), a, b.expand(17, -1, -1)) <= 1


@pytest.mark.parametrize(
    ("q", "keys", "causal"),
    [
        ((65536, 1, 4, 8), 4, None),
        ((1, 65536, 4, 8), 4, None),
        ((65537, 1, 40, 64), 1025, None),
        ((1, 2, 1000, 64), 1025, "bottom_right"),
    ],
)
def test_attention(reference, random, q, keys, causal):
    q = 8 * random(*q)
    k, v = (random(*q.shape[:2], keys, q.shape[3]) for _ in "kv")
    out = reference.poisoned(*q.shape, like=q)
    ml.ops.attention(q, k, v, causal=causal, out=out)
    seen = torch.ones(q.shape[2], keys, dtype=torch.bool, device="cuda")
    seen = seen.tril(keys - q.shape[2]) if causal else None
    assert reference.attention_error(out, q, k, v, seen) <= 1


@pytest.mark.slow
def test_the_checks_pass_right_results_only(reference, monkeypatch):
    monkeypatch.setattr(reference, "CHUNK", 64)
    q = reference.random(2, 4, 12, 8, dtype=torch.float32, device="cpu")
    k, v = q[:, :2].flip(2), q[:, 2:].clone()
    seen = torch.ones(12, 12, dtype=torch.bool).tril()
    y = ml.ops.attention(q, k, v, causal="top_left")
    product = ml.ops.matmul(q[0], q[1].mT)

    def errors():
        return (
            reference.attention_error(y, q, k, v, seen),
            reference.product_error(product, q[0], q[1].mT),
        )

    assert all(error <= 1 for error in errors())
    for fault in (1e-4, torch.nan):
        y.view(-1)[-1] += fault
        product.view(-1)[-1] += fault
        assert not any(error <= 1 for error in errors())
