"""Unary, binary and ternary operations, copies and arange, in every layout."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .cases import Case, ceil_div, strides_of, uniform
from .headers import kernel
from .types import (
    BFLOAT,
    BOOL,
    COMPLEX,
    FLOAT,
    HALF,
    INT,
    INT8,
    INT16,
    LONG,
    UINT,
    UINT8,
    epsilon,
    wide,
)

SIZE = 1003
SHAPE = (2, 3, 5, 13)
# MLX builds some operations from several steps in the element's own type.
ULPS = 4
erf = np.vectorize(math.erf)


def erfinv(y):
    x = np.zeros_like(y)
    for _ in range(40):
        x -= (erf(x) - y) * math.sqrt(math.pi) / 2 * np.exp(x * x)
    return x


class Operation(NamedTuple):
    name: str
    reference: Callable
    inputs: tuple
    outputs: tuple
    low: float = -4
    high: float = 4
    ulps: float = ULPS


def unary(name, reference, dtype, *domain, **options):
    return Operation(name, reference, (dtype,), (dtype,), *domain, **options)


def binary(name, reference, dtype, *domain, result=None):
    return Operation(name, reference, (dtype, dtype), (result or dtype,), *domain)


def cast(source, target):
    return Operation("", lambda x: x.astype(target), (source,), (target,), ulps=0)


def select(dtype):
    return Operation("Select", np.where, (BOOL, dtype, dtype), (dtype,), ulps=0)


def divmod_of(dtype):
    return Operation("DivMod", np.divmod, (dtype, dtype), (dtype, dtype), 1, 120)


def check_results(run, operation, outputs, inputs):
    results = operation.reference(*map(wide, inputs))
    results = results if len(outputs) > 1 else [results]
    for actual, expected in zip(outputs, results, strict=True):
        error = operation.ulps * epsilon(actual.dtype)
        run.check(actual, np.broadcast_to(expected, actual.shape), error, error / 4)


def values_for(run, operation, shape, dtype):
    return uniform(run, shape, dtype, operation.low, operation.high)


def check_flat(run, instance, operation, kinds, per_thread):
    """`kinds` has an `s` for each input that is one value, and else a `v`."""
    size = 1 if kinds == "ss" else SIZE
    inputs = [
        values_for(run, operation, size if kind == "v" else 1, dtype)
        for kind, dtype in zip(kinds, operation.inputs, strict=True)
    ]
    outputs = [run.output(size, dtype) for dtype in operation.outputs]
    threads = ceil_div(size, per_thread)
    if instance.function.endswith("2"):
        threads = (37, ceil_div(threads, 37))
    sizes = [] if kinds == "ss" else [size]
    run.launch(instance, *inputs, *outputs, *sizes, threads=threads)
    check_results(run, operation, outputs, inputs)


def flat(header, layout, operation):
    """The layout is the end of the kernel's name, such as `sv2`."""
    kinds, prefix = layout.rstrip("2"), header.split("_")[0]
    source, target = operation.inputs[-1], operation.outputs[0]
    types = [source, target, *filter(None, [operation.name])]
    per_thread = 8 // (target if header == "copy" else source).itemsize
    if header == "ternary":
        types = [target, operation.name, kinds[1] == "s", kinds[2] == "s"]
        layout = layout.replace(kinds, "v")
    instance = kernel(f"{header}.h:{prefix}_{layout}", *types)
    return Case(check_flat, instance, operation, kinds, per_thread)


def strided_view(memory, shape, step, offset=0):
    """The axes are reversed in memory, and `step` elements lie between values."""
    return memory[offset::step][: math.prod(shape)].reshape(shape[::-1]).T


def grid_of(shape, per_thread):
    *outer, y, x = (1, 1, *shape)
    return ceil_div(x, per_thread), y, math.prod(outer)


def layout_arguments(views):
    shape = views[0].shape
    if len(shape) == 1:
        return [strides_of(view)[0] for view in views]
    strides = [strides_of(view) for view in views]
    return strides if len(shape) <= 3 else [shape, *strides, len(shape)]


def check_strided(run, instance, operation, rank, per_thread):
    shape = SHAPE[-rank:]
    memories = [values_for(run, operation, 4 * SIZE, t) for t in operation.inputs]
    views = [strided_view(m, shape, step + 2) for step, m in enumerate(memories)]
    outputs = [run.output(shape, dtype) for dtype in operation.outputs]
    arguments = [*memories, *outputs, *layout_arguments(views)]
    run.launch(instance, *arguments, threads=grid_of(shape, per_thread))
    check_results(run, operation, outputs, views)


def strided_layout(rank):
    """The end of the kernel's name, its last arguments, and elements per thread."""
    if rank == len(SHAPE):
        return "", [4], 4
    return f"_nd{rank}", ["int"] if rank % 2 else [], 1


def strided(header, rank, operation):
    suffix, last, per_thread = strided_layout(rank)
    types = [] if header == "ternary" else [operation.inputs[0]]
    types += [operation.outputs[0], *filter(None, [operation.name])]
    instance = kernel(f"{header}.h:{header.split('_')[0]}_g{suffix}", *types, *last)
    return Case(check_strided, instance, operation, rank, per_thread)


def check_strided_copy(run, instance, rank, per_thread):
    dtype, shape = instance.arguments[0], SHAPE[-rank:]
    offsets = [5, 7] if "dynamic" in instance.function else []
    source, target = uniform(run, 4 * SIZE, dtype), uniform(run, 4 * SIZE, dtype, 8, 99)
    expected = target.copy()
    views = [
        strided_view(source, shape, 2, *offsets[:1]),
        strided_view(expected, shape, 3, *offsets[1:]),
    ]
    views[1][...] = views[0]
    arguments = [source, target, *layout_arguments(views), *offsets]
    run.launch(instance, *arguments, threads=grid_of(shape, per_thread))
    run.check(target, expected)


def strided_copy(function, rank, dtype):
    suffix, last, per_thread = strided_layout(rank)
    instance = kernel(f"copy.h:{function}{suffix}", dtype, dtype, *last)
    return Case(check_strided_copy, instance, rank, per_thread)


def check_arange(run, instance, start, step):
    out = run.output(201, instance.arguments[0])
    run.launch(instance, start, step, out, threads=out.size)
    run.check(out, start + step * np.arange(out.size))


UNARY = [
    unary("Abs", np.abs, INT8, -100, 100),
    unary("ArcCosh", np.arccosh, HALF, 1, 50),
    unary("ArcSin", np.arcsin, BFLOAT, -1, 1),
    unary("ArcTanh", np.arctanh, FLOAT, -0.99, 0.99),
    unary("Erf", erf, FLOAT),
    unary("ErfInv", erfinv, FLOAT, -0.999, 0.999),
    unary("Expm1", np.expm1, FLOAT),
    unary("Log1p", np.log1p, BFLOAT, -0.9, 9),
    unary("Round", np.rint, HALF, -40, 40, ulps=0),
    unary("Rsqrt", lambda x: x**-0.5, HALF, 0.1, 9),
    unary("Sigmoid", lambda x: 1 / (1 + np.exp(-x)), BFLOAT),
    unary("Sign", np.sign, HALF),
]
COMPLEX_OPERATIONS = [
    ("unary", "v", unary("Exp", np.exp, COMPLEX)),
    ("unary", "v", unary("Log", np.log, COMPLEX)),
    ("unary", "v", unary("Sin", np.sin, COMPLEX)),
    ("binary", "vv", binary("Divide", np.divide, COMPLEX)),
]
BINARY = {
    "ss": binary("Subtract", np.subtract, BFLOAT),
    "sv": binary("Power", np.power, HALF, 0.5, 3),
    "vs": binary("Less", np.less, BFLOAT, result=BOOL),
    "vv": binary("LogAddExp", np.logaddexp, BFLOAT),
    "sv2": binary("ArcTan2", np.arctan2, FLOAT),
    "vs2": binary("LeftShift", np.left_shift, UINT, 1, 25),
    "vv2": binary("Remainder", np.remainder, HALF),
}
STRIDED_BINARY = [
    binary("Power", np.power, LONG, 0, 14),
    binary("Maximum", np.maximum, HALF),
    binary("Multiply", np.multiply, BFLOAT),
    binary("BitwiseXor", np.bitwise_xor, INT16, -9999, 9999),
]
CASTS = {
    "s": cast(FLOAT, BFLOAT),
    "v": cast(BFLOAT, HALF),
    "s2": cast(INT, FLOAT),
    "v2": cast(HALF, INT8),
}
STRIDED_CASTS = [
    cast(FLOAT, HALF),
    cast(HALF, COMPLEX),
    cast(INT, BOOL),
    cast(LONG, BFLOAT),
]
TYPES_BY_RANK = {1: FLOAT, 2: HALF, 3: BFLOAT, 4: INT16}


def families():
    by_rank = TYPES_BY_RANK.items()
    integers = [INT, UINT8, UINT, INT16, INT8, INT, UINT]
    return {
        "arange": [
            Case(check_arange, kernel("arange.h:arange", HALF), -3.5, 0.25),
            Case(check_arange, kernel("arange.h:arange", LONG), 2**40, -7),
        ],
        "unary": [
            *(flat("unary", "v", each) for each in UNARY),
            flat("unary", "v2", unary("Tanh", np.tanh, HALF)),
            strided("unary", 4, unary("Cos", np.cos, BFLOAT)),
        ],
        "complex": [flat(*each) for each in COMPLEX_OPERATIONS],
        "binary": [flat("binary", *each) for each in BINARY.items()],
        "binary_strided": [
            strided("binary", *each) for each in enumerate(STRIDED_BINARY, 1)
        ],
        "divmod": [
            *map(flat, ["binary_two"] * 7, BINARY, map(divmod_of, integers)),
            *(strided("binary_two", r, divmod_of(integers[r])) for r, _ in by_rank),
        ],
        "ternary": [
            flat("ternary", "vvv", select(HALF)),
            flat("ternary", "vsv2", select(BFLOAT)),
            *(strided("ternary", rank, select(dtype)) for rank, dtype in by_rank),
        ],
        "cast": [
            *(flat("copy", *each) for each in CASTS.items()),
            *(strided("copy", *each) for each in enumerate(STRIDED_CASTS, 1)),
        ],
        "copy_strided": [
            strided_copy(function, rank, dtype)
            for function in ("copy_gg", "copy_gg_dynamic")
            for rank, dtype in by_rank
        ],
    }
