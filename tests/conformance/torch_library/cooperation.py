"""What threads do together: reductions, atomic sums and error reports."""

import ml_dtypes
import numpy as np

from ..run import Run
from .kernels import kernel

DTYPES = {
    "float": np.float32,
    "half": np.float16,
    "bfloat": ml_dtypes.bfloat16,
    "char": np.int8,
    "short": np.int16,
    "int": np.int32,
    "long": np.int64,
}


def reductions(run: Run) -> None:
    for name in ("float", "half", "bfloat", "int", "long"):
        dtype, is_integer = DTYPES[name], name in ("int", "long")
        # A sum of longs shuffles from every lane, so its SIMD groups must be whole.
        rows, size = 3, 1024 if name == "long" else 203
        scale = {"int": 1e5, "long": 1e14}.get(name, 1)
        x = run.normal((rows, size), dtype, scale)
        sums = run.output(rows, dtype if is_integer else np.float32)
        extremes, places = run.output((rows, 2), dtype), run.output(rows, np.uint32)
        arguments = (sums, extremes, places, x)
        run.launch(kernel(f"reduce__{name}"), *arguments, groups=rows, group_size=size)
        wide = x.astype(np.int64 if is_integer else np.float64)
        run.check(sums, wide.sum(1), atol=0 if is_integer else 2e-6 * abs(wide).sum(1))
        run.check(extremes, np.stack([wide.min(1), wide.max(1)], 1))
        run.check(places, wide.argmax(1))


def welford(run: Run) -> None:
    x, moments = run.normal(203) + 5, run.output(3)
    run.launch(kernel("welford"), moments, x, groups=1, group_size=x.size)
    wide = x.astype(np.float64)
    run.check(moments, [wide.mean(), wide.var() * x.size, x.size], rtol=2e-6)


def atomic_sums(run: Run) -> None:
    for name, dtype in DTYPES.items():
        # Small integers, whose sums are exact in any order. Longs carry.
        values = run.rng.integers(-2, 3, 301) * (2**31 + 1 if name == "long" else 1)
        places = run.rng.integers(0, 12, values.size, np.int32)
        sums, expected = np.zeros(12, dtype), np.zeros(12, np.int64)
        arguments = (sums.view(np.uint8), values.astype(dtype), places)
        run.launch(kernel(f"scatter_add__{name}"), *arguments, threads=values.size)
        np.add.at(expected, places, values)
        run.check(sums, expected)


def error_report(run: Run) -> None:
    # A count, and 30 records of a file, a function, a message and a line.
    messages = np.zeros(4 + 30 * 512, np.uint8)
    run.launch(kernel("report"), messages, -42, threads=1)
    run.check(messages[:4].view(np.uint32), [1])
    for start, text in ((132, b"report\0"), (260, b"index -42 is out\0")):
        run.check(messages[start : start + len(text)], np.frombuffer(text, np.uint8))


FAMILIES = [reductions, welford, atomic_sums, error_report]
