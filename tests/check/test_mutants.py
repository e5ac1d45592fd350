"""Takes each barrier and each bounds guard out of correct kernels in turn."""

import re
from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

from .harness import assert_clean, floats, fresh

SOURCE = Path(__file__).with_name("correct.metal").read_text()
SITE = re.compile(r"(?<!#define )GUARD\(|(?:threadgroup|simdgroup)_barrier\(")
LINE = {"groups": 3, "group_size": 64}
SQUARE = {"groups": (3, 3), "group_size": (8, 8)}


def blocks(x, size=64):
    return [x[start : start + size] for start in range(0, x.size, size)]


def by_block(function):
    return lambda x: np.concatenate([np.ravel(function(part)) for part in blocks(x)])


def three_point(x):
    return np.convolve(x, [1, 1, 1], "same")


def by_row(function):
    return lambda x: np.concatenate([function(row) for row in blocks(x, 50)])


def rotated(x):
    return np.roll(np.append(x, [0] * 10).reshape(-1, 32), -1, 1).ravel()[: x.size]


def squared(x):
    matrix = x.reshape(round(x.size**0.5), -1)
    return matrix @ matrix


# Elements of x, n, the grid, and what NumPy makes of x.
CASES = {
    "scale": (150, 150, LINE, lambda x: 2 * x),
    "scale_by_fours": (150, 150, LINE, lambda x: 2 * x),
    "stencil": (150, 150, LINE, three_point),
    "tiled_stencil": (150, 150, LINE, three_point),
    "tree_sum": (150, 150, LINE, by_block(np.sum)),
    "simd_reduce": (150, 150, LINE, by_block(np.sum)),
    "scan": (150, 150, LINE, by_block(np.cumsum)),
    "softmax": (150, 50, LINE, by_row(lambda r: np.exp(r) / np.exp(r).sum())),
    "two_pass_norm": (150, 50, LINE, by_row(lambda r: (r - r.mean()) / r.std())),
    "histogram": (150, 150, LINE, by_block(lambda b: np.histogram(b, 8, (1, 2))[0])),
    "bitonic_sort": (150, 150, LINE, by_block(np.sort)),
    "reverse_in_device_memory": (150, 150, LINE, by_block(np.flip)),
    "rotate_lanes": (150, 150, LINE, rotated),
    "transpose_tiles": (400, 20, SQUARE, lambda x: x.reshape(20, 20).T),
    "square": (400, 20, SQUARE, squared),
    "square_by_simdgroup": (49, 7, {"groups": 1, "group_size": 64}, squared),
}


def mutable_source():
    """Makes each site depend on an argument, so that a kernel is compiled once.

    Gives the text, and each kernel's sites as (number, line of source).
    """
    sites = {name: [] for name in CASES}

    def switch(found):
        before = SOURCE[: found.start()]
        kernel = re.findall(r"kernel void (\w+)", before)[-1]
        number = found.start()
        sites[kernel].append((number, SOURCE.splitlines()[before.count("\n")]))
        if found[0] == "GUARD(":
            return f"GUARD(removed == {number} || "
        return f"if (removed != {number}) {found[0]}"

    text = SITE.sub(switch, SOURCE)
    return text.replace("uint& n\n", "uint& n, constant int& removed\n"), sites


TEXT, SITES = mutable_source()


def test_the_mutants_are_counted():
    assert len(SITES) == SOURCE.count("kernel void") == 16
    assert sum(map(len, SITES.values())) == 68


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_every_mutant_is_reported_or_harmless(name):
    size, n, grid, reference = CASES[name]
    kernel = ml.compile(TEXT, device="cpu")[name]
    x = floats(size)
    expected = np.ravel(reference(x.astype(np.float64)))

    for removed, line in [(-1, "Harmless"), *SITES[name]]:
        y = fresh(expected.size)
        report = kernel.check(x, y, n, removed, **grid, outputs=["y"])
        if "Harmless" in line:
            assert_clean(report)
            kernel(x, y, n, removed, **grid)
            np.testing.assert_allclose(y, expected, rtol=1e-4, atol=1e-5)
        elif "barrier" in line:
            assert "race" in {f.kind for f in report.findings}, line
            # Atomics never race, so an order among them is only warned of.
            assert not report.ok or name == "histogram", line
        else:
            assert not report.ok, line
