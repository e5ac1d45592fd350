"""Many calls and many threads, with right results and flat memory."""

import ctypes
import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

ADVANCE = """
kernel void advance(device int* x, constant int& step,
                    uint i [[thread_position_in_grid]]) {
  x[i] = (x[i] * FACTOR + step) % 65521;
}"""
START = np.arange(64, dtype=np.int32)
MEBIBYTE = 2**20

FAULT = """
import numpy as np
import metalloid as ml

source = "kernel void poke(device int* y, constant long& at) { y[at] = 7; }"
poke, y = ml.compile(source, "cuda:0")["poke"], np.zeros(2, np.int32)
for at in (2**40, 0):
    try:
        poke(y, at, threads=1)
    except ml.DeviceError as error:
        print(error)
ml.compile(source, "cpu")["poke"](y, 1, threads=1)
print(y)
"""


class HeapFigures(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("used", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


@pytest.fixture
def growth_of(arrays, request):
    """Runs `work` twice, and gives what the second run added."""
    mallinfo2 = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if mallinfo2 is None:
        pytest.skip("Measuring the heap needs glibc.")
    mallinfo2.restype = HeapFigures

    def device_bytes():
        if arrays.name == "cupy":
            return (
                request.getfixturevalue("cupy").get_default_memory_pool().used_bytes()
            )
        if arrays.name == "torch-cuda":
            return request.getfixturevalue("torch").cuda.memory_allocated()
        return 0

    def use():
        gc.collect()
        heap = mallinfo2()
        figures = [sys.getallocatedblocks(), heap.used + heap.mapped, device_bytes()]
        return np.array(figures)

    def measure(work):
        work()
        before = use()
        work()
        return use() - before

    return measure


def assert_flat(growth, arrays):
    objects, heap_bytes, device_bytes = growth
    # NVIDIA's driver keeps buffers of its own.
    slack = 4 * MEBIBYTE if arrays.name in ("cupy", "torch-cuda") else MEBIBYTE / 4
    assert objects < 200 and heap_bytes < slack and device_bytes <= 0, growth


def run_chain(ml, arrays, factor, steps):
    advance = ml.compile(ADVANCE, "cpu", defines={"FACTOR": factor})["advance"]
    x, scale, total = arrays.put(START), 1, 0
    for step in range(steps):
        advance(x, step, threads=64)
        scale, total = scale * factor % 65521, (total * factor + step) % 65521
    assert (arrays.get(x) == (START * scale + total) % 65521).all()


@pytest.mark.parametrize(
    "steps", [10_000, pytest.param(100_000, marks=pytest.mark.slow)]
)
def test_many_calls(ml, arrays, growth_of, steps):
    assert_flat(growth_of(lambda: run_chain(ml, arrays, 3, steps)), arrays)


def test_sixteen_threads_compile_and_launch(ml, arrays, growth_of):
    start = threading.Barrier(16)

    def work(me):
        start.wait(timeout=300)
        for turn in range(4):
            run_chain(ml, arrays, 5 + (me + turn) % 4, 50)

    with ThreadPoolExecutor(16) as threads:
        growth = growth_of(lambda: list(threads.map(work, range(16))))
    assert_flat(growth, arrays)


def test_a_leak_would_be_seen(arrays, growth_of):
    kept = []
    growth = growth_of(lambda: kept.append(arrays.put(np.ones(2**22, np.int32))))
    with pytest.raises(AssertionError):
        assert_flat(growth, arrays)


def test_a_cuda_fault_leaves_host_arrays_and_the_cpu_usable(gpu, python):
    fault, later, result = python("-c", FAULT).splitlines()
    assert "illegal memory access" in fault and "'poke'" in fault
    assert "lost to this process" in later and '"cpu" are still usable' in later
    assert result == "[0 7]"


SMALL_STACK = """
import threading
import numpy as np
import metalloid as ml

kernel = ml.compile(
    'kernel void k(device uint* y, uint i [[thread_position_in_grid]]) {'
    'uint all[100000]; for (uint j = 0; j < 100000; ++j) all[j] = j * y[i];'
    'y[i] = all[y[i]]; }')["k"]
y = np.arange(4, dtype=np.uint32)
threading.stack_size(128 << 10)
thread = threading.Thread(target=lambda: kernel(y, threads=4))
thread.start()
thread.join()
assert y.tolist() == [0, 1, 4, 9]
"""


def test_a_large_local_array_needs_no_room_on_the_callers_stack(python):
    python("-c", SMALL_STACK)


@pytest.mark.parametrize(
    "endless",
    [
        "int f(int n) { return n < 0 ? 1 : f(n) * f(n) + 1; }",
        """int f(int); int g(int n) { return f(n) * f(n); }
        int f(int n) { return n < 0 ? 1 : g(n) * g(n); }""",
        """int f(int); int g(int n) { return 1; }
        int f(int n) { int (*all[])(int) = {f, g};
          return all[n < 0](n) * all[n < 0](n); }""",
    ],
    ids=["direct", "mutual", "by_pointer"],
)
def test_an_endless_recursion_is_an_error(ml, endless):
    kernel = ml.compile(endless + "kernel void k(device int* y) { *y = f(*y); }")["k"]
    with pytest.raises(ml.LaunchError, match="recursed past"):
        kernel(np.zeros(1, np.int32), threads=1)
    y = np.full(1, -1, np.int32)
    kernel(y, threads=1)
    assert y[0] == 1
