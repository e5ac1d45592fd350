"""Arrays that live on Metal, on the test double. It has to be on the loader's
path, so the calls are made in a process of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import numpy as np
import metalloid as ml
from metalloid import _core, _frameworks

METAL_TYPE = (8, 0)
copy = ml.compile('''
kernel void copy(device float* to, device const float* from,
                 uint i [[thread_position_in_grid]]) { to[i] = from[i]; }
kernel void wave(device float* x, uint i [[thread_position_in_grid]]) {
  x[i] = float(i * i % 7);
}
kernel void forced(device const float* x, uint i [[thread_position_in_grid]]) {
  ((device float*)x)[i] = i;
}''', "metal")


def main():
    x = _core.new_on_gpu((3, 5), "float32", _frameworks.METAL, b"")
    assert tuple(x.__dlpack_device__()) == METAL_TYPE
    copy["wave"](x, threads=15)
    y = ml.ops.softmax(x)
    assert tuple(y.__dlpack_device__()) == METAL_TYPE

    powers = np.exp(np.arange(15.0).reshape(3, 5) ** 2 % 7)
    expected = powers / powers.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(read_back(y), expected, rtol=1e-5)

    doubled = ml.metal_kernel(
        name="doubled", input_names=["a"], output_names=["b"],
        source="uint i = thread_position_in_grid.x; b[i] = 2 * a[i];",
    )(inputs=[y], grid=(15, 1, 1), threadgroup=(15, 1, 1),
      output_shapes=[(3, 5)], output_dtypes=[np.float32])[0]
    np.testing.assert_allclose(read_back(doubled), 2 * expected, rtol=1e-5)

    sequence = ml.Sequence()
    sequence.add(copy["copy"], x, doubled, threads=15)
    sequence.add(copy["copy"], y, ml.strided(x), threads=15)
    sequence.replay()
    np.testing.assert_allclose(read_back(y), 2 * expected, rtol=1e-5)

    on_the_host = np.full(15, np.nan, np.float32)
    copy["forced"](on_the_host, threads=15)
    np.testing.assert_array_equal(on_the_host, np.arange(15))

    try:
        copy["copy"](np.zeros(15, np.float32), y, threads=15)
    except ml.ArgumentError as error:
        print(error)


def read_back(array):
    # DLPack gives the MTLBuffer itself, in the first field of the tensor.
    import ctypes as c

    capsule = array.__dlpack__()
    pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
        ("PyCapsule_GetPointer", c.pythonapi))(capsule, b"dltensor")
    send = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_char_p)(
        ("objc_msgSend", c.CDLL("libobjc.A.dylib")))
    contents = send(c.c_void_p.from_address(pointer), b"contents")
    return np.frombuffer(c.string_at(contents, 60), np.float32).reshape(3, 5)
"""


# Stands in for PyTorch 2.10, whose non-owning view of an `mps` tensor has the sum
# of the MTLBuffer and the offset where the MTLBuffer belongs.
TORCH_SCRIPT = """
import ctypes as c

import torch


def field(kind, tensor, offset):
    return kind.from_address(tensor + offset)


def tensor_in(capsule):
    return c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
        ("PyCapsule_GetPointer", c.pythonapi))(capsule, b"dltensor")


def to_dlpack(tail):
    capsule = tail.whole.__dlpack__()
    field(c.c_uint64, tensor_in(capsule), 40).value = 4
    field(c.c_void_p, tensor_in(capsule), 24).value = c.addressof(tail.length)
    return capsule


@c.PYFUNCTYPE(c.c_int, c.py_object, c.c_void_p)
def view(tail, tensor):
    tail.capsule = to_dlpack(tail)
    c.memmove(tensor, tensor_in(tail.capsule), 48)
    field(c.c_uint64, tensor, 0).value += 4
    field(c.c_uint64, tensor, 40).value = 0
    return 0


exchange = (c.c_uint64 * 7)(1, 0, 0, 0, 0, c.cast(view, c.c_void_p).value, 0)
NAME = b"dlpack_exchange_api"


class Tail(torch.Tensor):
    __dlpack_c_exchange_api__ = c.PYFUNCTYPE(
        c.py_object, c.c_void_p, c.c_char_p, c.c_void_p
    )(("PyCapsule_New", c.pythonapi))(c.addressof(exchange), NAME, None)
    length = c.c_int64(14)


def main():
    tail, x = Tail(14), _core.new_on_gpu((15,), "float32", _frameworks.METAL, b"")
    tail.whole = _core.new_on_gpu((15,), "float32", _frameworks.METAL, b"")
    copy["wave"](tail.whole, threads=15)
    torch.to_dlpack, torch.mps.synchronize = to_dlpack, lambda: None
    copy["copy"](x, tail, threads=14)
    assert read_back(x).ravel()[:14].tolist() == [i * i % 7 for i in range(1, 15)]
"""


def run_on_the_double(ml, build_dir, script):
    double = build_dir / "metal-double"
    if not (double / "CoreGraphics").exists():
        pytest.skip("The Metal double is built on x86-64 Linux only.")
    paths = {"LD_LIBRARY_PATH": double, "PYTHONPATH": Path(ml.__file__).parents[1]}
    result = subprocess.run(
        [sys.executable, "-c", script + "\nmain()"],
        env={**os.environ, **paths},
        capture_output=True,
        text=True,
        check=False,
    )
    # The double fails a process that leaks.
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_kernels_and_operations_run_where_metal_arrays_live(ml, build_dir):
    printed = run_on_the_double(ml, build_dir, SCRIPT)
    assert "is on metal, but 'to' is on the host" in printed


@pytest.mark.slow
@pytest.mark.usefixtures("torch")
def test_a_slice_of_an_mps_tensor_is_found_in_its_buffer(ml, build_dir):
    run_on_the_double(ml, build_dir, SCRIPT + TORCH_SCRIPT)
