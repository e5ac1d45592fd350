"""Vectors give what fibers and plain loops do. docs/cpu.md describes the settings."""

import os

import numpy as np
import pytest

from .random_accesses import INPUT_BYTES, REGION_BYTES, REGIONS, RandomKernel

FIRST = int(os.environ.get("METALLOID_RANDOM_SEED", "0"))
COUNT = int(
    os.environ.get(
        "METALLOID_RANDOM_PROGRAMS",
        "60" if os.environ.get("METALLOID_TEST_FULL") == "1" else "6",
    )
)
INPUT = np.random.default_rng(0).integers(256, size=INPUT_BYTES, dtype=np.uint8)


def fresh_outputs(launch):
    sums = np.full(np.prod(launch.threads), 0xDEADBEEF, np.uint32)
    return sums, np.full(REGIONS * REGION_BYTES, 0xAB, np.uint8)


def results(ml, made, launches, unchecked):
    kernel = ml.compile(made.source, device="cpu", unchecked=unchecked).kernel("k")
    found = []
    for launch in launches:
        sums, out = fresh_outputs(launch)
        grid = {"threads": launch.threads, "group_size": launch.group_size}
        kernel(sums, out, INPUT, launch.numbers, **grid)
        found.append((sums, out))
    return kernel.plan(**grid).method, found


# A read outside its array gives zeros, which is part of what is compared.
@pytest.mark.filterwarnings("ignore:.*read index")
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_accesses(ml, seed, processor, monkeypatch):
    made = RandomKernel(seed, is_careful=seed % 4 == 1)
    launches = made.launches(12)
    method, found = results(ml, made, launches, made.is_careful)
    assert method.startswith("as vectors")
    monkeypatch.setenv("METALLOID_CPU_PASS", "0")
    method, expected = results(ml, made, launches, False)
    assert method.endswith("METALLOID_CPU_PASS is 0")
    for launch, ours, theirs in zip(launches, found, expected, strict=True):
        for name, a, b in zip(["sums", "out"], ours, theirs, strict=True):
            wrong = np.flatnonzero(a != b)
            assert not wrong.size, f"{name}{wrong[:8]} of {launch}\n{made.source}"
