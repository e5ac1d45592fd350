"""Each way to write or read outside an array, and what the launch says of it."""

import warnings

import numpy as np
import pytest

HEAD = """#include <metal_stdlib>
using namespace metal;
struct Pair { int a, b; };
struct Block { int v[40]; };
struct Holder { device int* p; int unused[4]; };
[[gnu::noinline]] void put(device int* p, int at) { p[at] = 1; }
void down(device int* p, int at, int n) { if (n) { down(p, at, n - 1); p[at] = n; } }
void first(device int* p, int at) { p[at] = 1; }
void second(device int* p, int at) { p[at] = 2; }
kernel void f(device int* y, device int* z, device const int* j,
              uint i [[thread_position_in_grid]]) {
"""
LINE = HEAD.count("\n") + 1

# Each writes `width` elements of y, from element j[i] * width.
WRITES = {
    "store": (1, "y[j[i]] = 1;"),
    "update": (1, "y[j[i]] += 100;"),
    "vector": (4, "((device int4*)y)[j[i]] = 1;"),
    "component": (1, "(*(device packed_int2*)(y + j[i])).x = 1;"),
    "neighbours": (4, "for (int k = 0; k < 4; ++k) y[4L * j[i] + k] = 1;"),
    "struct": (2, "((device Pair*)y)[j[i]] = {1, 2};"),
    "copy": (40, "((device Block*)y)[j[i]] = *(device const Block*)j;"),
    "loop": (20, "for (int k = 0; k < 20 + j[39]; ++k) y[20L * j[i] + k] = 0;"),
    "atomic": (
        1,
        "atomic_fetch_add_explicit((device atomic_int*)y + j[i], 100,"
        " memory_order_relaxed);",
    ),
    "retried exchange": (
        1,
        "int old = 5; while (!atomic_compare_exchange_weak_explicit("
        "(device atomic_int*)y + j[i], &old, 9, memory_order_relaxed,"
        " memory_order_relaxed)) {}",
    ),
    "through an integer": (1, "*(device int*)((ulong)y + 4L * j[i]) = 1;"),
    "chosen pointer": (1, "(j[39] ? z : y)[j[i]] = 1;"),
    "swapped pointers": (
        1,
        "device int *p = z, *q = y; for (int k = 0; k <= j[39]; ++k)"
        " { device int* t = p; p = q; q = t; } p[j[i]] = 1;",
    ),
    "array of pointers": (1, "device int* both[] = {y, z}; both[j[39]][j[i]] = 1;"),
    "pointer in a struct": (
        1,
        "Holder h[2] = {{y}, {z}}; h[0].unused[j[39]] = 1; h[j[39]].p[j[i]] = 1;",
    ),
    "function": (1, "put(y, j[i]);"),
    "recursion": (1, "down(y, j[i], 2 + j[39]);"),
    "function pointer": (1, "(j[39] ? first : second)(y, j[i]);"),
    "after a barrier": (1, "threadgroup_barrier(mem_flags::mem_none); y[j[i]] = 1;"),
}


def compile_body(ml, body, device="cpu", **options):
    return ml.compile(f"{HEAD}{body}\n}}", device, **options)["f"]


def indices(*first):
    return np.array([*first] + [0] * (40 - len(first)), np.int32)


@pytest.mark.parametrize("way", WRITES)
def test_a_write_outside_is_dropped_and_fails_the_launch(ml, arena, way):
    width, body = WRITES[way]
    kernel = compile_body(ml, body, arena.device)
    line = r"\d" if "y, j[i]" in body else LINE
    for wild in (4, -1, 2**31 - 1, -(2**31), 1):
        y, z = arena.carve(4 * width, 4 * width)
        j = arena.put(indices(0, 2, wild, 3))

        def launch(y=y, z=z, j=j):
            kernel(y, z, j, groups=1, group_size=4)
            arena.wait()

        if wild == 1:
            launch()
        else:
            with pytest.raises(
                ml.LaunchError,
                match=f"'f' wrote index {wild * width} of 'y' at <source>:{line}, "
                f"in thread 2, but 'y' has {4 * width} elements",
            ):
                launch()
        rows = {0, 2, 3} | ({1} if wild == 1 else set())
        inside = {width * row + k for row in rows for k in range(width)}
        assert arena.written() == [inside, set()]


@pytest.mark.parametrize(
    "body",
    [
        "put(j[39] ? y : z, j[0]);",
        "device int* both[] = {z, y}; both[j[39]][j[0]] = 1;",
    ],
)
def test_a_hidden_pointer_does_not_reach_the_array_just_before_it(ml, arena, body):
    y, z = arena.carve(4, 4)
    with pytest.raises(ml.LaunchError, match="index -1 of 'z'"):
        compile_body(ml, body, arena.device)(y, z, arena.put(indices(-1)), threads=1)
        arena.wait()
    assert arena.written() == [set(), set()]


def test_a_hidden_pointer_to_an_end_is_not_taken_for_the_next_array(ml, arena):
    y, z = arena.carve(4, 4)
    kernel = compile_body(ml, "put(y + 4, j[0]); put(z, 0);", arena.device)
    kernel(y, z, arena.put(indices(-1)), threads=1)
    arena.wait()
    assert arena.written() == [{3}, {0}]


def test_a_matrix_stored_past_the_end_fails(ml, arena):
    body = "simdgroup_store(simdgroup_float8x8(1), (device float*)y + j[0], 8);"
    kernel = compile_body(ml, body, arena.device)
    y, z = arena.carve(64, 64)
    with pytest.raises(ml.LaunchError, match=f"of 'y' at <source>:{LINE},"):
        kernel(y, z, arena.put(indices(8)), groups=1, group_size=32)
        arena.wait()
    assert arena.written()[1] == set()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("int a[8] = {}; a[j[i]] = 1; y[i] = a[j[39]];", "9 of a private array"),
        ("int a[8]; a[0] = 0; a[9] = j[0]; y[i] = a[0];", "9 of a private array"),
        (
            "int a[8]; for (int k = 0; k < 10; k += 3) a[k] = j[k]; y[i] = a[3];",
            "9 of a private array",
        ),
        (
            "threadgroup int t[8], u[8]; u[i] = 0; t[j[i]] = 1;"
            "threadgroup_barrier(mem_flags::mem_threadgroup); y[i] = t[i] + u[i];",
            "9 of 't'",
        ),
    ],
)
def test_the_cpu_guards_private_and_threadgroup_arrays(ml, body, words):
    y = np.zeros(4, np.int32)
    with pytest.raises(ml.LaunchError, match=f"wrote index {words} at <source>:{LINE}"):
        compile_body(ml, body)(y, y.copy(), indices(9), groups=1, group_size=4)


def test_the_cpu_guards_host_sized_memory(ml):
    kernel = ml.compile(
        """kernel void f(threadgroup int* t, device int* y,
                         uint i [[thread_position_in_grid]]) { t[y[i]] = 1; }""",
        "cpu",
    )["f"]
    with pytest.raises(ml.LaunchError, match=r"index 8 of 't'.* has 8 elements"):
        kernel(indices(8), groups=1, group_size=4, threadgroup_memory={0: 32})


def test_an_index_outside_a_table_of_functions_does_not_crash(ml):
    body = "decltype(&first) table[] = {first, second}; table[j[i]](y, 0);"
    y = np.zeros(4, np.int32)
    with pytest.raises(
        ml.LaunchError, match=f"null function pointer at <source>:{LINE}"
    ):
        compile_body(ml, body)(y, y.copy(), indices(10**9), threads=1)


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = z[j[i]];",
        "int a[4] = {z[0], z[1], z[2], z[3]}; y[i] = a[j[i]];",
        "const int a[4] = {5, 6, 7, 8}; y[i] = a[j[i]];",
        "threadgroup int t[4]; t[i] = z[i];"
        "threadgroup_barrier(mem_flags::mem_threadgroup); y[i] = t[j[i]];",
        "device int* both[] = {z, y}; y[i] = both[j[39]][j[i]];",
    ],
)
def test_a_read_outside_gives_zero_and_one_warning(ml, body):
    kernel = compile_body(ml, body)
    y, z = np.full(4, -1, np.int32), np.arange(5, 9, dtype=np.int32)
    j = indices(3, 2**30, -(2**30), 0)
    with pytest.warns(
        ml.KernelWarning, match=f"read index {2**30} .*:{LINE}, in thread 1"
    ):
        kernel(y, z, j, groups=1, group_size=4)
    assert y.tolist() == [8, 0, 0, 5]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        kernel(y, z, j, groups=1, group_size=4)


@pytest.mark.filterwarnings("ignore:.*gives zero here")
@pytest.mark.parametrize(
    ("length", "body"),
    [
        (6, "((device int4*)y)[i] = ((device int4*)z)[i];"),
        (41, "if (i < 2) ((device Block*)y)[i] = ((device Block*)z)[i + j[0]];"),
        (
            20,
            "simdgroup_float8x8 m; simdgroup_load(m, (device float*)z + j[0], 8);"
            "simdgroup_store(m, (device float*)y, 8);",
        ),
    ],
)
def test_a_read_across_the_end_keeps_the_part_inside(ml, length, body):
    threads, count = {6: (2, 8), 41: (2, 80), 20: (32, 64)}[length]
    block = np.arange(1, 100, dtype=np.int32)
    y = np.full(count, -1, np.int32)
    compile_body(ml, body)(y, block[:length], indices(), groups=1, group_size=threads)
    assert y.tolist() == [*block[:length]] + [0] * (count - length)


CERTAIN = {
    "y[i] = 1;": "write index 10 of 'y'.*thread 10,",
    "if (i < 11) y[i] = 1;": "write index 10 of 'y'.*thread 10,",
    "if (i >= 12) return; y[int(i) - 1] = 1;": "write index -1 of 'y'.*thread 0,",
    "if (i < 4) for (int k = 0; k < 3; ++k) y[3 * i + k] = 1;": "write index 11",
    "if (i < 10) { int v = z[i + 1]; y[i] = v > 0 ? v : 1; }": "read index 10 of 'z'",
    "if (i < 2) ((device int2*)y)[i] = int2(1, z[i + 9]).yx;": "read index 10 of 'z'",
    "if (i < 10) y[i] = 2 * z[i + 1];": "read index 10 of 'z'.*thread 9,",
    "int s = 0; for (int k = 0; k <= 10; ++k) s += z[k]; y[0] = s;": "read index 10",
}


@pytest.mark.parametrize("body", CERTAIN)
def test_a_certain_overrun_is_refused_before_the_launch(ml, arena, body):
    y, z = arena.carve(10, 10)
    with pytest.raises(ml.LaunchError, match=f"would {CERTAIN[body]}.*Nothing was"):
        compile_body(ml, body, arena.device)(y, z, arena.put(indices()), threads=16)
    assert arena.written() == [set(), set()]


@pytest.mark.filterwarnings("ignore:.*gives zero here")
@pytest.mark.parametrize(
    "body",
    [
        "int v = z[i]; if (i < 10) y[i] = v + 1;",
        "if (i < 10) { int v = z[i + 1]; y[i] = i < 9 ? v + 1 : 0; }",
        "if (i < 10) y[i] = z[i + 1] * int(i < 9) + 1;",
        "if (i < 10) y[i] = int2(1, z[i + 1]).x;",
        "if (j[i] == 0 && i - i / 10 * 10 == i) y[i] = 1;",
    ],
)
def test_what_is_discarded_or_not_reached_is_not_refused(ml, arena, body):
    y, z = arena.carve(10, 10)
    compile_body(ml, body, arena.device)(y, z, arena.put(indices()), threads=16)
    arena.wait()
    assert arena.written() == [set(range(10)), set()]


def test_a_proof_follows_the_values_of_each_launch(ml, arena):
    kernel = ml.compile(
        """kernel void f(device int* y, constant uint2& size,
                         uint2 p [[thread_position_in_grid]]) {
          if (metal::any(p >= size)) return;
          y[p.y * size.x + p.x] = 1;
        }""",
        arena.device,
    )["f"]
    (y,) = arena.carve(12)
    kernel(y, (4, 3), threads=(8, 8))
    with pytest.raises(
        ml.LaunchError, match=r"would write index 12 .* thread \(2, 2, 0\)"
    ) as error:
        kernel(y, (5, 3), threads=(8, 8))
    assert (error.value.value, error.value.limit) == (12, 12)


def test_a_strided_view_is_bounded_by_its_lowest_and_highest_elements(ml):
    kernel = compile_body(ml, "y[j[i]] = 1;")
    block = np.zeros(20, np.int32)
    view = ml.strided(block[14:4:-3])
    kernel(view, indices(), indices(0, -9), threads=2)
    for wild in (1, -10):
        with pytest.raises(ml.LaunchError, match=f"index {wild} of 'y'.* 9 before it"):
            kernel(view, indices(), indices(wild), threads=1)
    assert np.flatnonzero(block).tolist() == [5, 14]


def test_the_checker_reports_what_a_launch_refuses(ml):
    y = np.zeros(10, np.int32)
    report = compile_body(ml, "y[i] = 1;").check(y, y.copy(), indices(), threads=16)
    assert [finding.line for finding in report.findings] == [LINE]


@pytest.mark.parametrize("by_variable", [False, True])
def test_unchecked_leaves_the_guards_out(ml, arena, monkeypatch, by_variable):
    monkeypatch.setenv("METALLOID_UNCHECKED", str(int(by_variable)))
    kernel = compile_body(ml, "y[i] = 1;", arena.device, unchecked=not by_variable)
    y, _z = arena.carve(4, 4)
    kernel(y, arena.put(indices()), arena.put(indices()), threads=6)
    arena.wait()
    assert arena.written() == [{0, 1, 2, 3}, {0, 1}]


GPU_FAULT = """
import metalloid as ml, torch
k = ml.compile('''kernel void f(device int* y, uint i [[thread_position_in_grid]])
                  { y[y[i]] = 1; }''')["f"]
k(torch.full((4,), 9, dtype=torch.int32, device="cuda"), threads=4)
torch.cuda.synchronize()
"""


def test_a_gpu_fault_comes_with_the_next_call(ml, gpu, torch):
    names = {}
    exec(GPU_FAULT, names)
    y = torch.zeros(4, dtype=torch.int32, device=gpu)
    with pytest.raises(ml.LaunchError, match="wrote index 9 of 'y'"):
        names["k"](y, threads=1)
    names["k"](y, threads=1)
    assert y.tolist() == [1, 0, 0, 0]


def test_a_gpu_fault_that_nothing_has_raised_fails_the_program(gpu, torch, python):
    assert "wrote index 9 of 'y'" in python("-c", GPU_FAULT, status=1)
