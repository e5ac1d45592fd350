"""Threads and groups that wait for each other finish, or are told why not."""

import threading
from pathlib import Path

import numpy as np
import pytest

WAYS = [
    "load",
    "adding_zero",
    "exchange",
    "flag",
    "counted_tries",
    "volatile",
    "plain_load",
]


@pytest.fixture(scope="module")
def lib(ml, device):
    return ml.load(Path(__file__).with_name("spins.metal"), device)


def zeros(count=1):
    return np.zeros(count, np.uint32)


def poisoned(count):
    return np.full(count, 0xDEADBEEF, np.uint32)


@pytest.mark.parametrize("groups, size", [(2, 64), (7, 1), (40, 96)])
def test_a_barrier_across_the_grid(lib, groups, size):
    values = np.random.default_rng(groups).integers(0, 2**32, groups, np.uint32)
    expected = np.roll(values, -5)
    lib["grid_barrier"](zeros(), values, 5, groups=groups, group_size=size)
    assert (values == expected).all()


@pytest.mark.parametrize("groups, last", [(3000, 0), (50, 49)])
def test_a_scan_that_looks_back(lib, groups, last):
    x = np.random.default_rng(groups).integers(0, 1000, groups * 32, np.uint32)
    y = poisoned(x.size)
    lib["look_back"](zeros(groups), y, x, last, groups=groups, group_size=32)
    assert (y == x.cumsum()).all()


@pytest.mark.parametrize("way", WAYS)
def test_threads_of_a_group_wait_for_later_ones(lib, way):
    order = poisoned(70)
    lib[f"by_{way}"](order, groups=1, group_size=70)
    assert (order == np.arange(70)[::-1]).all()


def test_threads_wait_in_a_kernel_that_sees_no_groups(lib):
    order = poisoned(600)
    lib["relay"](zeros(), order, threads=600)
    assert (order == np.arange(600)[::-1]).all()


def test_lanes_take_turns_at_a_lock(lib):
    sums = poisoned(6)
    lib["locked_sums"](sums, groups=3, group_size=64)
    assert sums.tolist() == [sum(range(64)), 32] * 3


def test_the_host_may_end_a_wait(ml):
    kernel = ml.load(Path(__file__).with_name("spins.metal"), "cpu")["await_flag"]
    flag, spins = zeros(), zeros(3)
    threading.Timer(0.1, flag.fill, [1]).start()
    kernel(flag, spins, threads=3)
    assert spins.all()


def test_a_wait_for_nobody_is_an_error(ml, lib):
    with pytest.raises(ml.Error, match=r"'await_flag'.* never comes"):
        lib["await_flag"](zeros(), zeros(300), threads=300)
    test_lanes_take_turns_at_a_lock(lib)


@pytest.mark.slow
def test_more_groups_than_fit_at_once_are_an_error(ml, lib):
    with pytest.raises(ml.Error, match=r"'grid_barrier'.*Launch fewer groups"):
        lib["grid_barrier"](zeros(), zeros(9000), 1, groups=9000, group_size=256)
    test_a_barrier_across_the_grid(lib, 2, 64)


NEEDS_NO_OTHER_THREAD = {
    "sum": """uint old = atomic_load(a);
        while (!atomic_compare_exchange_weak(
            a, &old, as_type<uint>(as_type<float>(old) + 1))) {}""",
    "maximum": """uint old = atomic_load(a);
        while (i > old && !atomic_compare_exchange_weak(a, &old, i)) {}""",
    "reload": """uint old; do { old = atomic_load(a); if (old > i) break; }
        while (!atomic_compare_exchange_weak(a, &old, i));""",
    "flag": """float old = 0; bool done = false; auto f = (device atomic_float*)a;
        while (!done) done = atomic_compare_exchange_weak(f, &old, old * 2);""",
    "assumed": """uint old = y[0], assumed;
        do { assumed = old; atomic_compare_exchange_weak(a, &old, assumed + 1); }
        while (old != assumed);""",
    "halves": """union { uint bits; ushort part[2]; } old = {atomic_load(a)};
        while (old.part[i % 2] < 7 &&
               !atomic_compare_exchange_weak(a, &old.bits, i)) {}""",
    "tickets": "for (uint job; (job = atomic_fetch_add(a, 1)) < 99;) y[job] = i;",
    "search": "for (uint j = 0; j < i; ++j) if (atomic_load(a + j) == 3) break;",
    "probe": """for (uint slot = i & 63;; slot = (slot + 1) & 63) { uint empty = 0;
        if (atomic_compare_exchange_weak(a + slot, &empty, i)) break; }""",
    "count": "for (uint j = 0; j < y[0]; ++j) atomic_exchange(a, j);",
}  # fmt: skip


@pytest.mark.parametrize("name", NEEDS_NO_OTHER_THREAD)
def test_a_loop_that_ends_by_itself_is_no_spin(ml, name):
    source = f"""using namespace metal;
        kernel void k(device atomic_uint* a, device uint* y,
                      uint i [[thread_position_in_grid]]) {{
          {NEEDS_NO_OTHER_THREAD[name]} }}"""
    assert "spin" not in ml.compile(source, "cpu")["k"].plan(threads=64).method


def test_a_plan_says_that_a_kernel_spins(ml):
    kernel = ml.load(Path(__file__).with_name("spins.metal"), "cpu")["relay"]
    assert "spin" in kernel.plan(threads=64).method
