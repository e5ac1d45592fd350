"""Gathers, scatters and updates of slices."""

import numpy as np

from .cases import Case, ceil_div, strides_of, uniform
from .headers import jit_kernel, kernel
from .types import BFLOAT, FLOAT, HALF, INT, UINT

# An even count of elements: atomics on halves work on whole words.
ROWS, COLUMNS, PICKS = 18, 37, 101
INDEX_PARAMETER = "const device int* idx0 [[buffer(20)]],"
# Shapes, strides, contiguity and rank of the one array of indices.
INDEX_LAYOUT = [[PICKS], [1], np.ones(1, bool), 1]


def picks(run, shape=PICKS):
    return run.rng.integers(-ROWS, ROWS, shape, np.int32)


def whole_numbers(run, shape, dtype):
    """Their sums are exact, whatever the order of the atomics."""
    return uniform(run, shape, INT, -8, 9).astype(dtype)


def check_gather(run, instance):
    x, indices = run.normal((ROWS, COLUMNS), instance.arguments[1]), picks(run)
    out = run.output((PICKS, COLUMNS), x.dtype)
    layout = [x.shape, strides_of(x), 2, [1, COLUMNS], [0], *INDEX_LAYOUT]
    run.launch(instance, x, out, *layout, indices, threads=(PICKS, 1, COLUMNS))
    run.check(out, x[indices])


def check_gather_front(run, instance):
    dtype, _, _, per_thread = instance.arguments
    x, indices = run.normal((ROWS, COLUMNS), dtype), picks(run)
    out = run.output((PICKS, COLUMNS), dtype)
    threads = (ceil_div(COLUMNS, per_thread), PICKS)
    run.launch(instance, x, indices, out, COLUMNS, ROWS, threads=threads)
    run.check(out, x[indices])


def axis_layout(first, second):
    """For axis 1 of three, of two contiguous arrays."""
    strides = [strides_of(each)[::2] for each in (first, second)]
    return [[3, COLUMNS], *strides, 2, 1, ROWS, COLUMNS, COLUMNS]


def check_gather_axis(run, instance):
    x = run.normal((3, ROWS, COLUMNS), instance.arguments[0])
    indices = picks(run, (3, 11, COLUMNS))
    out, layout = run.output(indices.shape, x.dtype), axis_layout(x, indices)
    run.launch(instance, x, indices, out, *layout, threads=indices.shape[::-1])
    run.check(out, np.take_along_axis(x, indices, 1))


def check_scatter(run, instance, operation):
    dtype, per_thread = instance.arguments[1], instance.arguments[8]
    updates, indices = whole_numbers(run, (PICKS, 1, COLUMNS), dtype), picks(run)
    out = whole_numbers(run, (ROWS, COLUMNS), dtype)
    expected = out.astype(np.float64)
    operation.at(expected, indices, updates[:, 0].astype(np.float64))
    arguments = [updates, out, updates.shape, strides_of(updates), 3, COLUMNS]
    arguments += [out.shape, strides_of(out), 2, [0], *INDEX_LAYOUT, PICKS, indices]
    run.launch(instance, *arguments, threads=(COLUMNS, ceil_div(PICKS, per_thread)))
    run.check(out, expected)


def check_scatter_axis(run, instance):
    dtype, indices = instance.arguments[0], picks(run, (3, 25, COLUMNS))
    updates = whole_numbers(run, indices.shape, dtype)
    out = whole_numbers(run, (3, ROWS, COLUMNS), dtype)
    expected, (outer, _, inner) = out.astype(np.float64), np.indices(indices.shape)
    np.add.at(expected, (outer, indices, inner), updates.astype(np.float64))
    layout = axis_layout(updates, indices)
    run.launch(instance, updates, indices, out, *layout, threads=indices.shape[::-1])
    run.check(out, expected)


def check_masked_scatter(run, instance):
    size, dtype = 777, instance.arguments[0]
    source, out = run.normal(size, dtype), run.normal(size, dtype)
    mask, expected = run.rng.random(size) < 0.4, out.copy()
    expected[mask] = source[: mask.sum()]
    offsets = (np.cumsum(mask) - mask).astype(UINT)
    layout = [[size], [1], 1, size, size]
    run.launch(instance, mask, offsets, source, out, *layout, threads=size)
    run.check(out, expected)


def check_slice_update(run, instance):
    out = run.normal((ROWS, COLUMNS), instance.arguments[0])
    expected = out.copy()
    part = expected[3::2, 5::3]
    updates = run.normal(part.shape, out.dtype)
    np.maximum(part, updates, out=part)
    layout = [part.shape, strides_of(updates), 2, part.size, strides_of(part)]
    run.launch(
        instance, updates, out, *layout, 3 * COLUMNS + 5, threads=part.shape[::-1]
    )
    run.check(out, expected)


def scatter(name, dtype, operation, per_thread):
    indices = [1, INDEX_PARAMETER, "idx0"]
    return jit_kernel(
        "scatter", name, dtype, "int", operation, *indices, True, per_thread, "int"
    )


def families():
    gather = jit_kernel(
        "gather", "_half", HALF, "int", 1, INDEX_PARAMETER, "idx0", 1, "int"
    )
    front = kernel("indexing/gather_front.h:gather_front", BFLOAT, "int", "int", 2)
    types = [FLOAT, "int", "int"]
    along = kernel("indexing/gather_axis.h:gather_axis", *types, True, False)
    add_along = kernel(
        "indexing/scatter_axis.h:scatter_axis", *types, "Sum<float>", False, True
    )
    masked = kernel("indexing/masked_scatter.h:masked_assign_impl", HALF, True)
    update = [FLOAT, "int", "Max<float>", False, True, False, 1, 2]
    return {
        "gather": [
            Case(check_gather, gather),
            Case(check_gather_front, front),
            Case(check_gather_axis, along),
        ],
        "scatter": [
            Case(check_scatter, scatter("_sum", HALF, "Sum<half>", 4), np.add),
            Case(check_scatter, scatter("_max", INT, "Max<int>", 1), np.maximum),
            Case(check_scatter_axis, add_along),
        ],
        "masked_scatter": [Case(check_masked_scatter, masked)],
        "slice_update": [
            Case(
                check_slice_update,
                kernel("indexing/scatter.h:slice_update_op_impl", *update),
            )
        ],
    }
