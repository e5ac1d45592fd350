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


main()
"""


def test_kernels_and_operations_run_where_metal_arrays_live(ml, build_dir):
    double = build_dir / "metal-double"
    if not (double / "CoreGraphics").exists():
        pytest.skip("The Metal double is built on x86-64 Linux only.")
    paths = {"LD_LIBRARY_PATH": double, "PYTHONPATH": Path(ml.__file__).parents[1]}
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env={**os.environ, **paths},
        capture_output=True,
        text=True,
        check=False,
    )
    # The double fails a process that leaks.
    assert result.returncode == 0, result.stderr
    assert "is on metal, but 'to' is on the host" in result.stdout
