"""The cost of one kernel call from Python, with three arrays on the GPU.

Metalloid is timed against CuPy's RawKernel on CuPy arrays, and against Triton
on torch tensors, and ops.softmax against PyTorch's. The kernels are tiny, so the
host is what limits the rate.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cupy
import metalloid as ml
import torch
import triton
import triton.language as tl

SIZE = 256
CALLS = 2000
ROUNDS = 21

METAL = """
kernel void add(device const float* a, device const float* b, device float* c,
                uint i [[thread_position_in_grid]]) { c[i] = a[i] + b[i]; }
"""
BODY = "uint i = thread_position_in_grid.x; c[i] = a[i] + b[i];"
CUDA = """
extern "C" __global__ void add(const float* a, const float* b, float* c) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  c[i] = a[i] + b[i];
}
"""

Calls = dict[str, Callable[[], Any]]


@triton.jit
def triton_add(a, b, c, size: tl.constexpr):
    i = tl.arange(0, size)
    tl.store(c + i, tl.load(a + i) + tl.load(b + i))


def verify(calls: Calls, a: Any, b: Any, c: Any) -> None:
    for name, call in calls.items():
        c[:] = float("nan")
        returned = call()
        result = returned[0] if isinstance(returned, list) else c
        if not (result == a + b).all():
            sys.exit(f"{name} gave a wrong result.")


def microseconds(call: Callable[[], Any]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / CALLS * 1e6


def compare(title: str, calls: Calls, *arrays: Any, limit: float = 1) -> bool:
    verify(calls, *arrays)
    return is_within(title, calls, limit)


def is_within(title: str, calls: Calls, limit: float) -> bool:
    """Whether the second call costs at most `limit` times the first, its peer."""
    rounds = [[microseconds(call) for call in calls.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print(title)
    for name, median in zip(calls, medians, strict=True):
        print(f"  {name:<16}{median:7.2f} us {median / medians[0]:6.2f}x")
    return medians[1] <= limit * medians[0]


def on_cupy(add: ml.Kernel) -> bool:
    a, b, c = (cupy.random.random(SIZE, dtype="f") for _ in range(3))
    raw = cupy.RawKernel(CUDA, "add")
    calls: Calls = {
        "RawKernel": lambda: raw((1,), (SIZE,), (a, b, c)),
        "Kernel": lambda: add(a, b, c, threads=SIZE),
    }
    return compare("CuPy arrays", calls, a, b, c)


def on_torch(add: ml.Kernel) -> bool:
    a, b, c = (torch.rand(SIZE, device="cuda") for _ in range(3))
    shader = ml.compile_shader(METAL).add
    custom = ml.metal_kernel("add", ["a", "b"], ["c"], BODY)
    calls: Calls = {
        "Triton": lambda: triton_add[(1,)](a, b, c, SIZE),
        "Kernel": lambda: add(a, b, c, threads=SIZE),
        "compile_shader": lambda: shader(a, b, c),
        "metal_kernel": lambda: custom(
            inputs=[a, b],
            output_shapes=[(SIZE,)],
            output_dtypes=[a.dtype],
            grid=(SIZE, 1, 1),
            threadgroup=(SIZE, 1, 1),
        ),
    }
    is_quick = compare("torch tensors", calls, a, b, c)
    allocating: Calls = {
        "torch.add": lambda: [a + b],
        "metal_kernel": calls["metal_kernel"],
    }
    return compare("With a new output", allocating, a, b, c, limit=2) and is_quick


def of_softmax() -> bool:
    x = torch.randn(64, SIZE, device="cuda")
    if not torch.allclose(ml.ops.softmax(x).double(), x.double().softmax(-1)):
        sys.exit("ops.softmax gave a wrong result.")
    calls: Calls = {
        "torch.softmax": lambda: torch.softmax(x, -1),
        "ops.softmax": lambda: ml.ops.softmax(x),
    }
    return is_within("A softmax of 64 rows", calls, 1)


def main() -> int:
    add = ml.compile(METAL, "cuda")["add"]
    print(f"{add.device.description}: median of {ROUNDS} rounds of {CALLS} calls")
    return 0 if all([on_cupy(add), on_torch(add), of_softmax()]) else 1


if __name__ == "__main__":
    sys.exit(main())
