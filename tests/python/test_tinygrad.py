"""tinygrad's Metal kernels against NumPy, on the best device."""

import importlib
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(
    sys.platform == "darwin", reason="tinygrad has Metal itself here."
)

SCRIPT = """
from tinygrad import Device, Tensor
import metalloid
x = Tensor([1.0, 2.0, 3.0])
twice, squares = x * 2, x * x
Tensor.realize(twice, squares)
print(Device.DEFAULT, twice.tolist(), squares.tolist(), metalloid.launch_count())
"""


@pytest.fixture(scope="module")
def installed(ml):
    tinygrad = pytest.importorskip("tinygrad")
    ml.tinygrad.install()
    with tinygrad.Context(DEV="METAL", PARALLEL=0, CACHELEVEL=0):
        yield tinygrad
    ml.tinygrad.uninstall()


@pytest.fixture
def tg(ml, installed):
    """Fails a test in which tinygrad worked out the result without us."""
    before = ml.launch_count()
    yield installed
    assert ml.launch_count() > before


@pytest.fixture
def sources(tg, monkeypatch):
    """The MSL of each kernel that is loaded."""
    runtime = importlib.import_module("metalloid._tinygrad_device")
    original, seen = runtime.compile, []

    def record(source, **options):
        seen.append(source.decode())
        return original(source, **options)

    monkeypatch.setattr(runtime, "compile", record)
    return seen


def assert_close(tensor, expected, tolerance=1e-5):
    np.testing.assert_allclose(tensor.numpy(), expected, tolerance, tolerance)


def test_elementwise_math(tg, random):
    x, y = random(37, 12), random(12)
    result = (tg.Tensor(x).sin() * tg.Tensor(y).exp()).maximum(0.1).sqrt().log()
    wide = np.sin(x.astype(float)) * np.exp(y.astype(float))
    assert_close(result, np.log(np.sqrt(np.maximum(wide, 0.1))))


def test_a_sum_through_threadgroup_memory(tg, sources, random):
    x = random(3, 512)
    assert_close(tg.Tensor(x).sum(1), x.astype(float).sum(1), 1e-4)
    assert "threadgroup_barrier" in "".join(sources)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_product_through_simdgroup_matrices(tg, sources, random, dtype):
    # Small whole numbers, which both types hold exactly.
    a, b = np.rint(4 * random(16, 24)), np.rint(4 * random(24, 8))
    left, right = (tg.Tensor(x).cast(dtype).realize() for x in (a, b))
    assert_close(left.matmul(right, dtype="float32"), a.astype(float) @ b, 0)
    assert "simdgroup_multiply_accumulate" in "".join(sources)


def test_a_gradient(tg, random):
    x = random(5, 6)
    tensor = tg.Tensor(x)
    (gradient,) = (tensor.tanh() * tensor).sum().gradient(tensor)
    wide = x.astype(float)
    assert_close(gradient, np.tanh(wide) + wide / np.cosh(wide) ** 2)


def test_integers_and_booleans(tg):
    x = np.random.default_rng(1).integers(-(2**40), 2**40, 50)
    keep = x % 3 == 0
    result = tg.Tensor(keep).where(tg.Tensor(x) // 7, tg.Tensor(x) ^ 5)
    np.testing.assert_array_equal(result.numpy(), np.where(keep, x // 7, x ^ 5))


def test_a_jit_replays_with_new_arrays_and_sizes(tg, random):
    @tg.TinyJit
    def total(x):
        return (x * x).sum().realize()

    for length in (3, 7, 10, 5):
        x = random(10)
        bound = tg.Variable("length", 1, 10).bind(length)
        expected = np.square(x[:length].astype(float)).sum()
        assert_close(total(tg.Tensor(x).realize()[:bound]), expected)


def test_views_assignment_and_copies_between_devices(tg, random):
    x = random(64)
    tensor = tg.Tensor(x.copy()).realize()
    tensor[16:48] = tensor[16:48] + 1
    moved = tensor.realize()[8:40].contiguous().realize().to("METAL:1")
    x[16:48] += 1
    assert_close(moved, x[8:40], 0)


def test_an_open_device_does_not_move(ml, installed, monkeypatch):
    installed.Device["METAL"]
    ml.tinygrad.install()
    runtime = importlib.import_module("metalloid._tinygrad_device")
    elsewhere = type("Elsewhere", (), {"name": "cuda:7"})()
    monkeypatch.setattr(runtime, "_in_use", elsewhere)
    with pytest.raises(ml.DeviceError, match="already open on cuda:7"):
        ml.tinygrad.install("cpu")


@pytest.mark.parametrize("workers", ["0", pytest.param("1", marks=pytest.mark.slow)])
def test_python_m_makes_it_the_default(python, installed, monkeypatch, workers):
    monkeypatch.delenv("DEV", raising=False)
    monkeypatch.setenv("PARALLEL", workers)
    monkeypatch.setenv("CACHELEVEL", "0")
    output = python("-m", "metalloid", "-c", SCRIPT)
    assert output.strip() == "METAL [2.0, 4.0, 6.0] [1.0, 4.0, 9.0] 2"
