"""Sorting within a threadgroup and across several, and binary search."""

import numpy as np

from .cases import Case, ceil_div, uniform
from .headers import kernel
from .types import BFLOAT, FLOAT, HALF, INT, LONG, UINT, wide

PER_THREAD = 4


def check_order(run, out, x, gives_indices):
    """Along the last axis. MLX's sort is stable."""
    order = np.argsort(wide(x), kind="stable")
    run.check(out, order if gives_indices else np.take_along_axis(x, order, -1))


def check_block(run, instance):
    source, target, gives_indices, threads, _ = instance.arguments
    size = threads * PER_THREAD - 21
    x, out = uniform(run, (5, size), source, -99, 99), run.output((5, size), target)
    run.launch(
        instance, x, out, size, 1, 1, size, size, groups=(1, 5), group_size=threads
    )
    check_order(run, out, x, gives_indices)


def check_middle_axis(run, instance):
    source, target, gives_indices, threads, _ = instance.arguments
    shape = (2, threads * PER_THREAD - 21, 3)
    x, out = uniform(run, shape, source, -99, 99), run.output(shape, target)
    strides = [3 * shape[1], 1]
    arguments = [x, out, shape[1], 3, 3, 2, [2, 3], strides, strides]
    run.launch(instance, *arguments, groups=(1, 6), group_size=threads)
    check_order(run, out.swapaxes(1, 2), x.swapaxes(1, 2), gives_indices)


def check_blocks(run, sort, partition, merge):
    dtype, threads = sort.arguments[0], sort.arguments[3]
    rows, size = shape = (2, 9001)
    blocks = ceil_div(size, threads * PER_THREAD)
    grid = {"groups": (blocks, rows), "group_size": threads}
    x = run.normal(shape, dtype)
    state = run.output(shape, dtype), run.output(shape, UINT)
    run.launch(sort, x, *state, size, 1, 1, [rows], [size], **grid)
    for level in range((blocks - 1).bit_length()):
        sizes, cuts = (size, 2 << level, blocks), run.output((rows, blocks + 1), UINT)
        run.launch(
            partition, cuts, *state, *sizes, groups=(1, rows), group_size=blocks + 1
        )
        merged = run.output(shape, dtype), run.output(shape, UINT)
        run.launch(merge, cuts, *state, *merged, *sizes, **grid)
        state = merged
    check_order(run, state[0], x, False)
    check_order(run, state[1], x, True)


def check_search(run, instance):
    dtype, is_right = instance.arguments
    table = np.sort(uniform(run, 301, dtype, -99, 99))
    values, out = uniform(run, 555, dtype, -120, 120), run.output(555, UINT)
    run.launch(instance, table, values, out, table.size, 1, threads=values.size)
    run.check(out, np.searchsorted(table, values, "right" if is_right else "left"))


def families():
    block, strided = "sort.h:block_sort", "sort.h:block_sort_nc"
    steps = [
        kernel(f"sort.h:mb_block_{step}", HALF, UINT, True, 512, PER_THREAD)
        for step in ("sort", "partition", "merge")
    ]
    return {
        "sort": [
            Case(check_block, kernel(block, FLOAT, FLOAT, False, 128, PER_THREAD)),
            Case(check_block, kernel(block, BFLOAT, UINT, True, 256, PER_THREAD)),
            Case(check_middle_axis, kernel(strided, LONG, UINT, True, 32, PER_THREAD)),
        ],
        "sort_multi_block": [Case(check_blocks, *steps)],
        "searchsorted": [
            Case(check_search, kernel("searchsorted.h:searchsorted", INT, True))
        ],
    }
