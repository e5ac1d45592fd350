import metalloid as ml
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 9)),
        ((2, 4, 5), (5,)),
        ((3, 1, 4, 5), (2, 5, 9)),
        ((1, 1), (1, 1)),
        ((0, 4, 5), (1, 5, 9)),
        ((4, 0), (0, 9)),
    ],
)
def test_matmul_follows_numpy(left, right):
    a, b = normal(*left), normal(*right, seed=1)
    expected = a.astype(float) @ b
    y = ml.ops.matmul(a, b)
    assert (y.shape, y.dtype) == (expected.shape, np.float32)
    np.testing.assert_allclose(y, expected, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    ("subscripts", "left", "right"),
    [
        ("ij,i->i", (2, 1000), (2,)),
        ("i,jik->", (3,), (40, 3, 30)),
        ("ijk,kl->ki", (3, 900, 4), (4, 50)),
        ("iij,ki->ki", (3, 3, 999), (5, 3)),
    ],
)
def test_einsum_rounds_once(torch_device, dtype, subscripts, left, right):
    """The first factor's sum is past float16's range, and the result is not."""
    torch, device = torch_device
    a, b = (
        torch.tensor(abs(normal(*shape)) * scale, device=device).to(
            getattr(torch, dtype)
        )
        for shape, scale in ((left, 200), (right, 1e-3))
    )
    exact = torch.einsum(subscripts, a.double(), b.double())
    half_a_step = torch.finfo(a.dtype).eps / 2 * exact.log2().floor().exp2()
    error = ml.ops.einsum(subscripts, a, b) - exact
    assert (error.abs() <= half_a_step + 1e-5 * exact).all()


@st.composite
def einsums(draw):
    """With diagonals, broadcasts, an ellipsis, and any order in memory."""
    lengths = {letter: draw(st.sampled_from([1, 2, 2, 3])) for letter in "abcD."}
    terms, operands = [], []
    for seed in range(2):
        letters = draw(st.text("abcD", max_size=4))
        at = draw(st.integers(0, len(letters)))
        axes = letters[:at] + "." * draw(st.integers(0, 2)) + letters[at:]
        ones = draw(st.sets(st.sampled_from("abcD."), max_size=1))
        shape = [1 if axis in ones else lengths[axis] for axis in axes]
        order = draw(st.permutations(range(len(shape))))
        stored = normal(*(shape[axis] for axis in order), seed=seed)
        array = stored.transpose(np.argsort(order).astype(int))
        operands.append(array[::-1] if shape and draw(st.booleans()) else array)
        terms.append(letters[:at] + "..." + letters[at:])
    named = sorted(set("".join(terms)) - {"."})
    result = draw(st.permutations([*(x for x in named if draw(st.booleans())), "..."]))
    arrow = draw(st.sampled_from(["->" + "".join(result)] * 3 + [""]))
    return ",".join(terms) + arrow, *operands


@pytest.mark.slow
@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(einsums())
def test_any_einsum_and_its_gradients(case):
    torch = pytest.importorskip("torch", reason="Autograd needs PyTorch.")
    subscripts, a, b = case
    expected = np.einsum(subscripts, a.astype(float), b.astype(float))
    out = np.full(expected.shape, np.nan, np.float32)
    ml.ops.einsum(subscripts, a, b, out=out)
    np.testing.assert_allclose(out, expected, atol=1e-4)

    def gradients(einsum, dtype):
        leaves = [torch.tensor(x.copy(), dtype=dtype).requires_grad_() for x in (a, b)]
        dy = torch.tensor(normal(*expected.shape, seed=2), dtype=dtype)
        return torch.autograd.grad(einsum(subscripts, *leaves), leaves, dy)

    torch.testing.assert_close(
        gradients(ml.ops.einsum, torch.float32),
        gradients(torch.einsum, torch.float64),
        check_dtype=False,
    )


@pytest.mark.parametrize(
    "subscripts", ["b i d, b j d -> b i j", "bid,bjd", "...d,...d->...", "bid,cid->cb"]
)
def test_einsum_follows_numpy(subscripts):
    a, b = normal(3, 4, 5), normal(5, 3, 4, seed=1).transpose(1, 2, 0)
    np.testing.assert_allclose(
        ml.ops.einsum(subscripts, a, b),
        np.einsum(subscripts, a.astype(float), b),
        atol=1e-5,
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: ml.ops.matmul(x, x), r"\(2, 3\) and b has shape \(2, 3\).*3.*2"),
        (lambda x: ml.ops.matmul(x[:, :1], x), "length 1 and b's columns 2"),
        (lambda x: ml.ops.matmul(x[0, 0, ...], x), "scalar"),
        (lambda x: ml.ops.matmul(normal(4, 1, 2), normal(5, 2, 1)), "batch.*4 and 5"),
        (lambda x: ml.ops.matmul(x, x.T.astype("f2")), "a .* float32.* b .* float16"),
        (lambda x: ml.ops.matmul(x.astype(int), x.T), "int64"),
        (lambda x: ml.ops.matmul(x, None), "not an array"),
        (lambda x: ml.ops.matmul(x, x.T, out=x), r"the shape \(2, 2\)"),
        (lambda x: ml.ops.matmul(x, x.T, tuning={"max_batch": 0}), "1 to 65535"),
        (lambda x: ml.ops.matmul(x, x.T, tuning={"packs": 1}), "packs"),
        (lambda x: ml.ops.matmul(x, x.T, axis=0), "axis"),
        (lambda x: ml.ops.einsum(None, x, x), "a str"),
        (lambda x: ml.ops.einsum("ij->i", x, x), "two operands"),
        (lambda x: ml.ops.einsum("ij,ij,ij", x, x), "two operands"),
        (lambda x: ml.ops.einsum("ij,ijk", x, x), r'b the term "ijk".*\(2, 3\)'),
        (lambda x: ml.ops.einsum("ij,jk", x, x), "'j' has lengths 3 and 2"),
        (lambda x: ml.ops.einsum("ii,jk", x, x), "diagonal"),
        (lambda x: ml.ops.einsum("ij,ij->k", x, x), "'k' from nowhere"),
        (lambda x: ml.ops.einsum("ij,ij->ii", x, x), "'i' twice"),
        (lambda x: ml.ops.einsum("ié,ij", x, x), "ASCII"),
        (lambda x: ml.ops.einsum("......,ij", x, x), "at most once"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(ml.ArgumentError, match=words):
        call(normal(2, 3))


def test_a_result_too_large_is_refused_with_its_size():
    column = np.broadcast_to(np.float32(1), (2**22, 1))
    with pytest.raises(ml.DeviceError, match=str(2**46)) as caught:
        ml.ops.matmul(column, column.T)
    assert caught.value.value == 2**46 > caught.value.limit


@pytest.mark.parametrize("right", [(3, 5, 9), (5, 9), (5,)])
def test_autograd_agrees_with_pytorch_in_float64(torch_device, right):
    torch, device = torch_device

    def run(matmul, dtype):
        a, b = (
            torch.tensor(x, dtype=dtype, device=device, requires_grad=True)
            for x in (normal(2, 1, 4, 5), normal(*right, seed=1))
        )
        y = matmul(a, b)
        # A plain sum sends back a gradient whose strides are all 0.
        (y.sin().sum() + matmul(a, b.detach()).sum()).backward()
        return y, a.grad, b.grad

    torch.testing.assert_close(
        run(ml.ops.matmul, torch.float32),
        run(torch.matmul, torch.float64),
        check_dtype=False,
    )
