"""Products of a matrix and one vector, or a few."""

import numpy as np

from .cases import Case, ceil_div, check_product, check_sum, launch_by_name, uniform
from .gemm import block_mask
from .headers import kernel
from .types import BFLOAT, BOOL, COMPLEX, FLOAT, HALF, UINT, wide

INPUTS, OUTPUTS, BATCH = 332, 75, 3
VECTOR_INDICES, MATRIX_INDICES = np.array([[2, 0, 2], [1, 2, 0]], UINT)


def operands(run, instance, vectors=1):
    """Vectors and matrices to multiply in that order, and the kernel's arguments."""
    dtype, is_transposed = instance.arguments[0], "gemv_t" in instance.function
    x = uniform(run, (BATCH, vectors, INPUTS), dtype)
    matrix = uniform(run, (BATCH, INPUTS, OUTPUTS), dtype)
    stored = matrix if is_transposed else matrix.swapaxes(1, 2).copy()
    values = {
        "mat": stored,
        "in_vec": x,
        "bias": uniform(run, (BATCH, vectors, OUTPUTS), dtype),
        "out_vec": run.output((BATCH, vectors, OUTPUTS), dtype),
        "in_vec_size": INPUTS,
        "out_vec_size": OUTPUTS,
        "M": vectors,
        "marix_ld": stored.shape[2],
        "matrix_ld": stored.shape[2],
        "vector_ld": INPUTS,
        "alpha": 0.5,
        "beta": -2.0,
        "bias_stride": 1,
        "vector_batch_stride": [x[0].size],
        "matrix_batch_stride": [matrix[0].size],
        "bias_batch_stride": [OUTPUTS],
        "index_batch_strides": [1, 1],
        "vec_indices": VECTOR_INDICES,
        "mat_indices": MATRIX_INDICES,
    }
    for prefix in ("", "vector_", "matrix_"):
        values |= {f"{prefix}batch_ndim": 1, f"{prefix}batch_shape": [BATCH]}
    if instance.function.endswith("gather"):
        x, matrix = x[VECTOR_INDICES], matrix[MATRIX_INDICES]
    return wide(x), wide(matrix), values


def grid_of(instance, tile):
    bm, bn, sm, sn, tm, tn = tile
    per_group = bn * sn * tn if "gemv_t" in instance.function else bm * sm * tm
    groups = (ceil_div(OUTPUTS, per_group), 1, BATCH)
    return {"groups": groups, "group_size": (32, bn, bm)}


def check_one(run, instance, scales=False):
    x, matrix, values = operands(run, instance)
    launch_by_name(run, instance, values, **grid_of(instance, instance.arguments[1:7]))
    expected = x @ matrix / 2 - 2 * wide(values["bias"]) if scales else x @ matrix
    check_sum(run, values["out_vec"], expected, abs(x) @ abs(matrix))


def check_several(run, instance):
    _, per_group, lanes = instance.arguments
    x, matrix, values = operands(run, instance, vectors=7)
    groups = (ceil_div(7, per_group), ceil_div(OUTPUTS, 4), BATCH)
    launch_by_name(run, instance, values, groups=groups, group_size=(32, lanes // 8))
    check_product(run, values["out_vec"], x, matrix)


def check_masked(run, instance):
    x, matrix, values = operands(run, instance)
    values["out_mask"], out_mask = block_mask(run, [OUTPUTS], 32)
    values["vec_mask"], vector_mask = block_mask(run, [INPUTS], 32)
    values["mat_mask"], matrix_mask = block_mask(run, values["mat"].shape[1:], 32)
    values["mask_strides"] = [1, 1, 1, values["mat_mask"].shape[1], 1, 1]
    values["mask_batch_strides"] = [0, 0, 0]
    launch_by_name(run, instance, values, **grid_of(instance, instance.arguments[3:9]))
    matrix *= matrix_mask if "gemv_t" in instance.function else matrix_mask.T
    check_product(run, values["out_vec"], x * vector_mask, matrix * out_mask)


def families():
    rows, columns = (4, 1, 1, 32, 4, 4), (1, 2, 8, 4, 4, 4)
    wide_constants = {"gemv_wide_has_batch": False, "gemv_wide_do_axpby": False}
    masked = [
        kernel("gemv_masked.h:gemv_masked", HALF, BOOL, BOOL, 2, 1, 4, 8, 4, 4, False),
        kernel("gemv_masked.h:gemv_t_masked", FLOAT, BOOL, BOOL, *columns, False),
    ]
    scaled = kernel("gemv.h:gemv", FLOAT, 1, 8, 1, 32, 4, 4, False, True)
    several = [
        kernel("gemv.h:gemv_wide", HALF, 4, 32, **wide_constants),
        kernel("gemv.h:gemv_wide_gather", BFLOAT, 3, 16, **wide_constants),
    ]
    return {
        "gemv": [
            Case(check_one, scaled, True),
            Case(check_one, kernel("gemv.h:gemv", COMPLEX, *rows, True, False)),
            Case(check_one, kernel("gemv.h:gemv_t", BFLOAT, *columns, True, False)),
        ],
        "gemv_gather": [
            Case(check_one, kernel("gemv.h:gemv_gather", HALF, *rows)),
            Case(check_one, kernel("gemv.h:gemv_t_gather", HALF, *columns)),
        ],
        "gemv_wide": [Case(check_several, each) for each in several],
        "gemv_masked": [Case(check_masked, each) for each in masked],
    }
