import array
import ctypes
import sys

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "c8"]


class OnlyDlpack:
    def __init__(self, wrapped):
        self.__dlpack__ = wrapped.__dlpack__
        self.__dlpack_device__ = wrapped.__dlpack_device__

    __dlpack__ = None


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_read_and_written_in_place(ml, lib, arrays, dtype):
    x = (np.arange(6) % 3).astype(dtype).reshape(2, 3)
    y = arrays.put(np.zeros_like(x))
    lib["copy_bytes"](y, arrays.put(x), threads=x.nbytes)
    assert (arrays.get(y) == x).all()
    if dtype != "f4":
        with pytest.raises(ml.ArgumentError, match=rf"x\) is an array of {x.dtype}"):
            lib["saxpy"](arrays.put(np.zeros(6, "f")), y, 1, threads=1)


def test_bfloat16_in_numpy(lib):
    x = np.array([1.5, -3], ml_dtypes.bfloat16)
    lib["double_bfloats"](x, threads=2)
    assert x.tolist() == [3, -6]


def test_bfloat16_in_torch_and_mlx(lib, torch, mx):
    for x in (torch.tensor([1.5, -3]).bfloat16(), mx.array([1.5, -3], mx.bfloat16)):
        lib["double_bfloats"](x, threads=2)
        assert x.tolist() == [3, -6]


def test_buffers_and_dlpack(lib):
    x = np.arange(4, dtype="f")
    shared = np.zeros(4, "f")
    for y in (array.array("f", bytes(16)), (ctypes.c_float * 4)(), shared):
        lib["saxpy"](OnlyDlpack(y) if y is shared else y, memoryview(x), 3, threads=4)
        assert list(y) == [0, 3, 6, 9]


def test_a_call_keeps_no_reference(ml, lib):
    x, data = np.ones(4, "f"), bytearray(16)
    before = sys.getrefcount(x)
    for given_x in (x, OnlyDlpack(x), ml.strided(x)):
        lib["copy_bytes"](data, given_x, threads=16)
        with pytest.raises(ml.LaunchError):
            lib["copy_bytes"](data, given_x, threads=16, group_size=0)
    del given_x
    data.clear()
    assert sys.getrefcount(x) == before


def test_read_only_arrays(ml, lib):
    x, y = np.ones(4, "f"), np.zeros(4, "f")
    x.flags.writeable = False
    for frozen in (x, OnlyDlpack(x), memoryview(x)):
        lib["saxpy"](y, frozen, 1, threads=4)
        with pytest.raises(ml.ArgumentError, match=r"y\) is a read-only"):
            lib["saxpy"](frozen, y, 1, threads=4)
    assert (x.tolist(), y.tolist()) == ([1] * 4, [3] * 4)


@settings(deadline=None, derandomize=True, database=None)
@given(st.slices(12))
def test_any_slice_is_right_or_refused(ml, lib, part):
    x = np.arange(12, dtype="f")[part]
    y = np.full(x.size, np.nan, "f")
    step = x.strides[0] // 4
    if x.flags.c_contiguous:
        lib["gather"](y, x, 1, threads=x.size)
    else:
        with pytest.raises(ml.ArgumentError, match=r"x\) .* not contiguous"):
            lib["gather"](y, x, 1, threads=x.size)
        lib["gather"](y, ml.strided(x), step, threads=x.size)
    assert y.tolist() == x.tolist()


def test_layouts_that_cannot_be_used_as_they_are(ml, lib):
    y = np.zeros(4, "f")
    for words, x in [
        ("not contiguous", np.broadcast_to(np.float32(1), 4)),
        ("not contiguous", np.ones((2, 2), "f", order="F")),
        ("byte-swapped", np.ones(4, ">f4")),
        ("byte-swapped", memoryview(np.ones(4, ">f4"))),
        ("aligned", np.zeros(17, "u1")[1:].view("f")),
        ("steps by 5 bytes", np.zeros(4, "f4,u1")["f0"]),
        ("complex128", np.ones(4, complex)),
        ("str", np.array(["a"])),
    ]:
        with pytest.raises(ml.ArgumentError, match=rf"('x'|x\)).*{words}"):
            lib["saxpy"](y, x, 1, threads=4)
    assert not y.any()


def test_empty_arrays(lib, arrays):
    empty, y = arrays.put(np.zeros((0, 3), "f")), arrays.put(np.ones(2, "f"))
    lib["saxpy"](empty, empty, 1, threads=(3, 0))
    lib["saxpy"](y, empty, 1, threads=0)
    assert arrays.get(y).tolist() == [1, 1]


def test_tensors_whose_memory_is_not_their_values(ml, lib, torch):
    y = torch.zeros(4)
    lib["saxpy"](y, torch.arange(6.0, requires_grad=True)[2:], 1, threads=4)
    assert y.tolist() == [2, 3, 4, 5]
    for x in (
        torch.ones(1, dtype=torch.complex64).conj(),
        torch.ones(1, dtype=torch.complex64).conj().imag,
        torch.ones(4).to_sparse(),
        torch.ones(4, device="meta"),
    ):
        with pytest.raises(ml.ArgumentError, match="'from'"):
            lib["copy_bytes"](y, x, threads=4)


def test_jax_arrays_are_inputs_only(ml, lib):
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.arange(4, dtype="f"), jax.devices("cpu")[0])
    y = np.zeros(4, "f")
    lib["saxpy"](y, x, 2, threads=4)
    assert y.tolist() == [0, 2, 4, 6]
    with pytest.raises(ml.ArgumentError, match=r"y\) is a read-only"):
        lib["saxpy"](x, y, 2, threads=4)
    k = ml.metal_kernel("copy", ["x"], ["y"], "y[0] = x[3];")
    shapes = {"output_shapes": [(1,)], "output_dtypes": [x.dtype]}
    (result,) = k(inputs=[x], grid=(1, 1, 1), threadgroup=(1, 1, 1), **shapes)
    assert isinstance(result, jax.Array) and result.tolist() == [3]
