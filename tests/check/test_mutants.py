"""Breaks correct kernels in one place at a time: takes a barrier, a bounds guard or
an initialiser out, splits an atomic update, or narrows an index's type."""

import mmap
import re
from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

from .harness import assert_clean, floats, fresh

SOURCE = Path(__file__).with_name("correct.metal").read_text()
SITE = re.compile(
    r"(?<!#define )GUARD\(|(?:threadgroup|simdgroup)_barrier\("
    r"|atomic_(?:store|fetch_add)_explicit\("
    r"|^  (?P<declaration>\w+ (?P<name>\w+)) = (?=0;|make_filled)",
    re.M,
)
SPLIT_UPDATE = """
void add(bool is_split, threadgroup atomic_uint* to, uint n, memory_order order) {
  if (is_split) atomic_store_explicit(to, atomic_load_explicit(to, order) + n, order);
  else atomic_fetch_add_explicit(to, n, order);
}
"""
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
    "count_above": (150, 150, LINE, lambda x: [sum(x > v) for v in (1, 1.25, 1.5)]),
    "moments": (150, 150, LINE, lambda x: [x.sum(), x @ x]),
    "largest": (192, 192, LINE, lambda x: x.reshape(6, 32).max(1)),
    "sum_of_squares": (
        128,
        128,
        {"groups": 1, "group_size": 64},
        lambda x: sum(map(squared, blocks(x))),
    ),
}


def mutable_source():
    """Makes each site depend on an argument, so that a kernel is compiled once.

    Gives the text, and each kernel's sites as (number, text, index of line).
    """
    sites = {name: [] for name in CASES}

    def switch(found):
        before = SOURCE[: found.start()]
        kernel = re.findall(r"kernel void (\w+)", before)[-1]
        number = found.start()
        sites[kernel].append((number, found[0], before.count("\n")))
        if found[0] == "GUARD(":
            return f"GUARD(removed == {number} || "
        if found["name"]:
            rest = f"if (removed != {number}) {found['name']} = "
            return f"{found['declaration']}; {rest}"
        if "fetch_add" in found[0]:
            return f"add(removed == {number}, "
        return f"if (removed != {number}) {found[0]}"

    text = SITE.sub(switch, SOURCE).replace("metal;", "metal;" + SPLIT_UPDATE, 1)
    return text.replace("uint& n\n", "uint& n, constant int& removed\n"), sites


TEXT, SITES = mutable_source()


def test_the_mutants_are_counted():
    assert len(SITES) == SOURCE.count("kernel void") == 20
    assert sum(map(len, SITES.values())) == 82


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_every_mutant_is_reported_or_harmless(name):
    size, n, grid, reference = CASES[name]
    kernel = ml.compile(TEXT, device="cpu")[name]
    x = floats(size)
    expected = np.ravel(reference(x.astype(np.float64)))

    for removed, site, index in [(-1, "", None), *SITES[name]]:
        y = fresh(expected.size)
        report = kernel.check(x, y, n, removed, **grid, outputs=["y"])
        kinds = {f.kind for f in report.findings if f.severity == "error"}
        if index is None or "Harmless" in SOURCE.splitlines()[index]:
            assert_clean(report)
            kernel(x, y, n, removed, **grid)
            np.testing.assert_allclose(y, expected, rtol=1e-4, atol=1e-5)
        elif "barrier" in site or "fetch_add" in site:
            assert "race" in kinds, (index, report)
        elif "GUARD" in site:
            assert kinds, (index, report)
        else:
            assert "uninitialized" in kinds, (index, report)


# Each `ulong` is needed for the last of three rows, which starts at 2^32.
WIDE_INDICES = {
    "product": "y[row] = x[ulong(row) * stride];",
    "in steps": "ulong at = row; at *= stride; ulong next = at + 1; y[row] = x[next];",
    "vector": "ulong2 at = ulong2(row, 1) * ulong2(stride, 1); y[row] = x[at.x];",
    "loop": "ulong at = 0; for (uint k = 0; k < row; ++k) at += stride; *y = x[at];",
    "packed pairs": "ulong bits = ulong(row) * stride; y[row] = x[bits / 2];",
    "parameter": "y[row] = [=](ulong k) { return x[k]; }(row * 2147483648l);",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WIDE_INDICES)
def test_every_narrower_index_is_reported(name):
    # Of these 4 GB, only a few pages are ever touched.
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000
    x = np.frombuffer(mmap.mmap(-1, 2**32 + 4096, flags), np.uint8)

    def check(body):
        source = f"""kernel void k(device const uchar* x, device float* y,
          constant uint& stride, uint row [[thread_position_in_grid]]) {{ {body} }}"""
        kernel = ml.compile(source, device="cpu")["k"]
        return kernel.check(x, fresh(3), 2**31, threads=3, waive="race")

    body = WIDE_INDICES[name]
    assert not check(body).findings
    # A vector's type is named three times, and must change in all.
    places = [found.start() for found in re.finditer(r"ulong\b", body)]
    mutants = [body[:at] + "uint" + body[at + 5 :] for at in places]
    for mutant in mutants or [body.replace("ulong", "uint")]:
        report = check(mutant)
        assert not report.ok and report.findings[0].kind == "overflow", mutant
