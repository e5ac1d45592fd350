"""The kernel templates of `indexing.h`, launched as PyTorch's host code does."""

import numpy as np
from ml_dtypes import bfloat16

from ..run import Run
from .kernels import kernel

COUNT = 203
# Values of PyTorch's ScalarType.
INT, FLOAT = 3, 6


def wide(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float64)


def dense_operators(run: Run) -> None:
    x, y, z = run.normal((3, COUNT), bfloat16)
    out = run.output(COUNT, bfloat16)
    run.launch(kernel("exp_dense_bfloat_bfloat"), out, x, COUNT, threads=-(-COUNT // 4))
    run.check(out, np.exp(wide(x)), rtol=2**-8)

    out = run.output(COUNT, bfloat16)
    run.launch(kernel("lerp_dense_bfloat_bfloat"), out, x, y, z, threads=COUNT)
    run.check(out, wide(x) + wide(z) * (wide(y) - wide(x)), rtol=2**-8, atol=1e-6)

    x, y = run.normal((2, COUNT), np.float16)
    out = run.output(COUNT, np.float16)
    run.launch(kernel("mul_dense_half_half"), out, x, y, threads=COUNT)
    run.check(out, (wide(x) * wide(y)).astype(np.float16))

    x, y = run.rng.integers(-(2**50), 2**50, (2, COUNT))
    out = run.output(COUNT, np.int64)
    run.launch(kernel("add_dense_long_long_long"), out, x, y, -7, threads=COUNT)
    run.check(out, x - 7 * y)


def casting_operators(run: Run) -> None:
    x, y = run.normal(COUNT), run.rng.integers(-9, 9, COUNT, np.int32)
    out = run.output(COUNT, np.float16)
    arguments = (out, x.view(np.int8), y.view(np.int8), np.uint32([4, 4, FLOAT, INT]))
    run.launch(kernel("mul_dense_cast_half_half"), *arguments, threads=COUNT)
    run.check(out, wide(x) * y, rtol=2**-10)

    x, out = run.normal(COUNT, bfloat16), run.output(COUNT)
    arguments = (out, x, np.uint32([4, FLOAT]))
    run.launch(kernel("exp_dense_castout_bfloat"), *arguments, threads=COUNT)
    run.check(out, np.exp(wide(x)), rtol=2**-8)


def strided_operators(run: Run) -> None:
    stored = run.normal((5, 3, 7))
    x, out = stored.transpose(2, 0, 1), run.output((7, 5, 3))
    # PyTorch lists the fastest axis first, and counts strides in bytes.
    layout = [np.int64(each[::-1]) for each in (x.shape, x.strides, out.strides)]
    arguments = (out, stored.view(np.int8), *layout, 3, 1.5)
    run.launch(kernel("scale_strided_float_float_float"), *arguments, threads=(3, 35))
    run.check(out, (1.5 * wide(x)).astype(np.float32))


FAMILIES = [dense_operators, casting_operators, strided_operators]
