"""Streams, graphs and copies. All of these need a GPU."""

import numpy as np
import pytest


def test_host_arrays_run_on_a_named_gpu(ml, gpu, random, pytestconfig, monkeypatch):
    lib = ml.load(pytestconfig.rootpath / "tests/python/kernels.metal", gpu)
    x, y = random(1000), np.full(1000, np.nan, "f")
    lib["gather"](y[1:], ml.strided(x[::-1]), -1, threads=999)
    assert np.isnan(y[0]) and (y[1:] == x[:0:-1]).all()
    y = x.copy()
    lib["saxpy"](y, y, 1, threads=1000)
    lib["saxpy"](y[:0], y[:0], 1, threads=0)
    assert (y == 2 * x).all() and lib["saxpy"].device.name == gpu

    monkeypatch.setenv("METALLOID_DEVICE", gpu)
    k = ml.metal_kernel("one", ["x"], ["y"], "y[1] = x[9];")
    outputs = {"output_shapes": [(2,)], "output_dtypes": [x.dtype], "init_value": 5}
    (y,) = k(inputs=[x], grid=(1, 1, 1), threadgroup=(1, 1, 1), **outputs)
    assert y.tolist() == [5, x[9]]


def test_mixed_devices_are_refused(ml, lib, gpu, torch):
    y = torch.zeros(4, device=gpu)
    for x in (torch.ones(4), np.ones(4, "f")):
        with pytest.raises(ml.ArgumentError, match=r"'x' .* the host, but 'y'"):
            lib["saxpy"](y, x, 1, threads=4)


def test_work_is_ordered_on_torchs_stream_and_captured(lib, gpu, torch):
    saxpy, stream = lib["saxpy"], torch.cuda.Stream()
    with torch.cuda.stream(stream):
        x, y = torch.zeros(4096, device=gpu), torch.zeros(4096, device=gpu)
        saxpy(y, x, 1, threads=4096)
        torch.cuda._sleep(200_000_000)
        x.fill_(3)
        saxpy(y, x, 2, threads=4096)
        assert not stream.query(), "The launch waited."
        assert y.tolist() == [6] * 4096

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        saxpy(y, x, 1, threads=4096)
        # Its first compile for the GPU may fall within the capture.
        lib["gather"](x, y[4095:], 0, threads=4096)
    assert y[0] == 6
    for _ in range(2):
        graph.replay()
    assert x.tolist() == [18] * 4096


def test_work_is_captured_on_cupys_stream(lib, cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, y = cupy.ones(4096, "f"), cupy.zeros(4096, "f")
        stream.begin_capture()
        lib["saxpy"](y, x, 2, threads=4096)
        graph = stream.end_capture()
        assert not y.any()
        for _ in range(3):
            graph.launch(stream)
        assert (y == 6).all()


def test_nothing_of_one_cupy_call_reaches_the_next(ml, lib, cupy, random):
    saxpy, x = lib["saxpy"], random(256)
    on_gpu, y = cupy.asarray(x), cupy.zeros(256, "f")
    saxpy(y, on_gpu, 2, threads=256)
    saxpy(y[:64], on_gpu[64:], 0.5, threads=64)
    saxpy(y[:64], x=on_gpu[128:], a=4.0, threads=64)
    expected = 2 * x.astype("d")
    expected[:64] += 0.5 * x[64:128] + 4.0 * x[128:192]
    np.testing.assert_allclose(y.get(), expected, atol=1e-5)

    # Each has the address of an array that was accepted.
    for wrong in (on_gpu.view("i"), on_gpu[::2]):
        with pytest.raises(ml.ArgumentError, match=r"float\* x"):
            saxpy(y, wrong, 2, threads=64)
    with pytest.raises(ml.Error, match="threads"):
        saxpy(y, on_gpu, 2)

    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        saxpy(y, on_gpu, 1, threads=256)
        graph = stream.end_capture()
        graph.launch(stream)
        np.testing.assert_allclose(y.get(), expected + x, atol=1e-5)


def test_two_frameworks_streams_wait_for_each_other(lib, cupy, torch):
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        y, x = cupy.zeros(64, "f"), torch.zeros(64, device="cuda")
        lib["saxpy"](y, x, 1, threads=64)
        torch.cuda._sleep(200_000_000)
        x.fill_(3)
        lib["saxpy"](y, x, 1, threads=64)
        assert (y == 3).all()


def test_jax_arrays_on_the_gpu(ml, lib, cupy):
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("This JAX has no CUDA.")
    x, y = jax.numpy.arange(16.0)[::-1] * 2, cupy.zeros(16, "f")
    lib["saxpy"](y, x, 1, threads=16)
    assert y.tolist() == x.tolist()
    k = ml.metal_kernel("one", ["x"], ["y"], "y[1] = x[9];")
    outputs = {"output_shapes": [(2,)], "output_dtypes": [x.dtype], "init_value": 5}
    (z,) = k(inputs=[x], grid=(1, 1, 1), threadgroup=(1, 1, 1), **outputs)
    assert z.tolist() == [5, 12] and z.devices() == x.devices()
