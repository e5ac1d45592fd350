import metalloid as ml
import numpy as np
import pytest


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)


def test_numpy_arrays_with_strides_and_out(x):
    expected = np.exp(x.astype(float))
    expected /= expected.sum(1, keepdims=True)
    y = ml.ops.softmax(x)
    assert isinstance(y, np.ndarray)
    np.testing.assert_allclose(y, expected, rtol=1e-6)

    out = np.full((4, 5), np.nan, np.float32)
    assert ml.ops.softmax(x[::-1].T, axis=0, out=out) is out
    np.testing.assert_allclose(out, expected[::-1].T, rtol=1e-6)


def test_several_results(x):
    dbias = np.full(4, np.nan, np.float32)
    results = ml.ops.layer_norm_vjp(x, x, out=(None, None, dbias))
    assert [result.shape for result in results] == [(5, 4), (4,), (4,)]
    assert results[2] is dbias
    np.testing.assert_allclose(dbias, x.sum(0, dtype=float), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: ml.ops.softmax(x.astype(float)), "float64"),
        (lambda x: ml.ops.softmax([1.0]), "not an array"),
        (lambda x: ml.ops.softmax(None), "not an array"),
        (lambda x: ml.ops.softmax(x, None), "one integer"),
        (lambda x: ml.ops.sum(x, (0, 1)), "one integer"),
        (lambda x: ml.ops.sum(x, 0, keepdims=True), "keepdims"),
        (lambda x: ml.ops.rms_norm(x, x), r"\(5, 4\)"),
        (lambda x: ml.ops.rms_norm(x, eps="small"), "a number"),
        (lambda x: ml.ops.rms_norm_vjp(x, x, out=x), "2 results"),
        (lambda x: ml.ops.softmax(x, tuning={"lanes": 2}), "lanes"),
        (lambda x: ml.ops.cross_entropy(x, np.arange(5)), "row 4 is 4"),
    ],
)
def test_bad_input(x, call, words):
    with pytest.raises(ml.ArgumentError, match=words):
        call(x)


def test_autograd_agrees_with_pytorch_in_float64(torch_device, x):
    torch, device = torch_device
    functional = torch.nn.functional
    x[1, 2] = 0
    x[2, :2] = x.max()
    labels = torch.tensor([0, 3, -100, 1, 2], device=device)
    pairs = [
        (lambda x, w, b: ml.ops.softmax(x), lambda x, w, b: x.softmax(-1)),
        (lambda x, w, b: ml.ops.logsumexp(x.T, 0), lambda x, w, b: x.logsumexp(1)),
        (lambda x, w, b: ml.ops.sum(x), lambda x, w, b: x.sum()),
        (lambda x, w, b: ml.ops.prod(x, 1), lambda x, w, b: x.prod(1)),
        (lambda x, w, b: ml.ops.max(x, -1), lambda x, w, b: x.amax(1)),
        (
            lambda x, w, b: ml.ops.cross_entropy(x, labels, -100),
            lambda x, w, b: functional.cross_entropy(x, labels, reduction="none"),
        ),
        (
            lambda x, w, b: ml.ops.rms_norm(x, w, 0.1),
            lambda x, w, b: functional.rms_norm(x, (4,), w, 0.1),
        ),
        (ml.ops.layer_norm, lambda x, w, b: functional.layer_norm(x, (4,), w, b)),
    ]

    def run(function, dtype):
        leaves = [
            torch.tensor(values, dtype=dtype, device=device, requires_grad=True)
            for values in (x, x[0], x[3])
        ]
        y = function(*leaves)
        y.sin().sum().backward()
        return [y, *(leaf.grad for leaf in leaves)]

    for ours, theirs in pairs:
        torch.testing.assert_close(
            run(ours, torch.float32), run(theirs, torch.float64), check_dtype=False
        )


def test_what_autograd_cannot_record_is_refused(torch_device, x):
    torch, device = torch_device
    leaf = torch.tensor(x, device=device, requires_grad=True)
    with pytest.raises(ml.ArgumentError, match="out="):
        ml.ops.softmax(leaf, out=torch.empty_like(leaf))
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.grad(ml.ops.softmax(leaf).sum(), leaf, create_graph=True)
    with torch.no_grad():
        assert not ml.ops.softmax(leaf).requires_grad
