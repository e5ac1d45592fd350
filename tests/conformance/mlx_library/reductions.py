"""Reductions over everything, rows and columns; scans; the dot product."""

import numpy as np

from .cases import Case, ceil_div, check_product, check_sum, strides_of, uniform
from .headers import kernel
from .types import (
    BFLOAT,
    BOOL,
    COMPLEX,
    FLOAT,
    HALF,
    INT,
    INT8,
    LONG,
    is_integer,
    msl_of,
    wide,
)

UFUNCS = {
    "Sum": np.add,
    "Prod": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
    "Or": np.logical_or,
    "Logaddexp": np.logaddexp,
}


def operation_of(instance):
    return UFUNCS[instance.arguments[2].partition("<")[0].removeprefix("Cum")]


def operands(run, instance, shape):
    """The input, on which every element matters, and the type of the result."""
    source, target, _ = instance.arguments[:3]
    if operation_of(instance) is np.logical_or:
        return (run.rng.random(shape) < 0.005).astype(source), target
    if operation_of(instance) is np.multiply:
        return uniform(run, shape, source, 0.9, 1.1), target
    limit = 2**40 if source == LONG else 100
    return uniform(run, shape, source, -limit, limit), target


def check_reduced(run, instance, out, x, axis):
    operation = operation_of(instance)
    expected = operation.reduce(wide(x), axis)
    if operation is np.add and not is_integer(x.dtype):
        check_sum(run, out, expected, abs(wide(x)).sum(axis))
    else:
        run.check(out, expected, 1e-5 if operation is np.multiply else 0)


def check_init(run, instance, expected):
    out = run.output((3, 67), instance.arguments[0])
    run.launch(instance, out, threads=(67, 3))
    run.check(out, np.full(out.shape, expected))


def check_all(run, instance):
    x, dtype = operands(run, instance, (3, 3337))
    out = run.output(3, dtype)
    run.launch(instance, x, out, x.size, 3337, groups=(1, 3), group_size=160)
    check_reduced(run, instance, out, x, 1)


def check_rows(run, instance, shape, grid):
    """The first and last of three axes are reduced."""
    x, dtype = operands(run, instance, shape)
    out, (outer, rows, size) = run.output(shape[1], dtype), shape
    layout = [[rows], [size], 1, [outer], [rows * size], 1]
    run.launch(instance, x, out, size, outer, *layout, **grid)
    check_reduced(run, instance, out, x, (0, 2))


def check_simple_rows(run, instance):
    x, dtype = operands(run, instance, (35, 1031))
    out = run.output(35, dtype)
    run.launch(instance, x, out, 1031, 35, groups=(1, 9), group_size=128)
    check_reduced(run, instance, out, x, 1)


def check_columns(run, instance, shape, parts, last_arguments, groups, group_size):
    """The middle axis is reduced, to some partial results."""
    x, dtype = operands(run, instance, shape)
    outer, size, columns = shape
    out = run.output((parts, outer, columns), dtype)
    layout = [[outer], strides_of(x)[:1], 1, [size], [columns], 1, 1]
    arguments = [x, out, size, columns, *layout, *last_arguments]
    run.launch(instance, *arguments, groups=groups, group_size=group_size)
    total = operation_of(instance).reduce(wide(out)).astype(dtype)
    check_reduced(run, instance, total, x, 1)


def check_scanned(run, instance, out, x):
    """Along axis 1."""
    operation, (is_inclusive, is_reversed) = (
        operation_of(instance),
        instance.arguments[4:],
    )
    if is_reversed:
        x, out = x[:, ::-1], out[:, ::-1]
    expected = operation.accumulate(wide(x), 1)
    if not is_inclusive:
        first = np.full_like(expected[:, :1], operation.identity)
        expected = np.concatenate([first, expected[:, :-1]], 1)
    if operation is np.add and not is_integer(x.dtype):
        check_sum(run, out, expected, abs(wide(x)).sum(1, keepdims=True))
    else:
        error = 1e-5 if operation in (np.multiply, np.logaddexp) else 0
        run.check(out, expected, error, error)


def check_contiguous_scan(run, instance):
    x, dtype = operands(run, instance, (3, 1237))
    out = run.output(x.shape, dtype)
    run.launch(instance, x, out, 1237, groups=(1, 3), group_size=96)
    check_scanned(run, instance, out, x)


def check_strided_scan(run, instance):
    x, dtype = operands(run, instance, (2, 75, 45))
    out, size = run.output(x.shape, dtype), 32 * 32 // instance.arguments[3]
    run.launch(instance, x, out, 75, 45, 2, x.size, groups=(1, 4), group_size=size)
    check_scanned(run, instance, out, x)


def check_dot(run, instance):
    size, per_group = 40_003, 32 * 512
    a, b = (run.normal(size, instance.arguments[0]) for _ in range(2))
    out = run.output(ceil_div(size, per_group))
    run.launch(instance, a, b, out, size, groups=out.size, group_size=512)
    for part in range(out.size):
        span = slice(part * per_group, (part + 1) * per_group)
        check_product(run, out[part : part + 1], a[None, span], b[span])


def typed(template, operation, source, target, *rest):
    return kernel(template, source, target, f"{operation}<{msl_of(target)}>", *rest)


def all_cases():
    every = "reduction/reduce_all.h:all_reduce"
    initial = kernel("reduction/reduce_init.h:init_reduce", HALF, "Max<half>")
    return [
        Case(check_init, initial, -np.inf),
        Case(check_all, typed(every, "Sum", FLOAT, FLOAT)),
        Case(check_all, typed(every, "Min", LONG, LONG)),
    ]


def row_cases():
    prefix = "reduction/reduce_row.h:row_reduce_"
    small = typed(prefix + "small", "Sum", INT8, INT, "int", 1)
    looped = typed(prefix + "looped", "Max", BFLOAT, BFLOAT, LONG, 1)
    return [
        Case(check_rows, small, (3, 77, 13), {"threads": 77, "group_size": 77}),
        Case(check_rows, small, (45, 7, 13), {"groups": (1, 7), "group_size": 32}),
        Case(check_rows, looped, (3, 7, 531), {"groups": (1, 7), "group_size": 64}),
        Case(check_simple_rows, typed(prefix + "simple", "Sum", COMPLEX, COMPLEX)),
    ]


def column_cases():
    prefix = "reduction/reduce_col.h:col_reduce_"
    small = typed(prefix + "small", "Prod", FLOAT, FLOAT, "int", 1)
    long = typed(prefix + "longcolumn", "Max", HALF, HALF, "int", 1)
    looped = typed(prefix + "looped", "Or", INT, BOOL, "int", 1, 32, 32)
    two_pass = typed(prefix + "2pass", "Sum", INT, INT, LONG, 1, 32, 32)
    return [
        Case(check_columns, small, (3, 21, 150), 1, [], (2, 3), (32, 8)),
        Case(check_columns, long, (2, 1033, 7), 32, [14], (2, 1, 32), (7, 18)),
        Case(check_columns, looped, (3, 131, 45), 1, [0], (2, 3), 256),
        Case(check_columns, two_pass, (2, 1100, 45), 32, [0, 2], (2, 64), 256),
    ]


def families():
    contiguous, strided = "scan.h:contiguous_scan", "scan.h:strided_scan"
    return {
        "reduce_all": all_cases(),
        "reduce_rows": row_cases(),
        "reduce_columns": column_cases(),
        "scan": [
            Case(check_contiguous_scan, typed(contiguous, *each))
            for each in [
                ("CumSum", FLOAT, FLOAT, 4, True, False),
                ("CumSum", LONG, LONG, 2, False, True),
                ("CumLogaddexp", FLOAT, FLOAT, 4, True, True),
            ]
        ],
        "scan_strided": [
            Case(check_strided_scan, typed(strided, *each))
            for each in [
                ("CumProd", FLOAT, FLOAT, 4, False, False),
                ("CumMax", BFLOAT, BFLOAT, 4, True, True),
            ]
        ],
        "dot": [Case(check_dot, kernel("dot.h:dot_product", HALF, 32, 512, 16))],
    }
