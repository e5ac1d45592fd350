"""A pointer may be cast to any type at any address, on every device."""

import numpy as np
import pytest

SIZES = {"float4": 16, "float2": 8, "half2": 4, "uint": 4, "ulong": 8, "ushort": 2}
SIZES |= {"half4": 8, "float4x4": 64, "Record": 48, "Long": 272}
HEAD = """
using namespace metal;
struct Record { float4 a; long b; int c, d; uint4 e; };
struct Long { float4 rows[17]; };
[[gnu::noinline]] void assign(device T& to, device const T& from) { to = from; }
kernel void k(device uchar* y, device const uchar* x, constant int& step,
              uint i [[thread_index_in_threadgroup]]) {
  const uint from = i * step, to = i * (sizeof(T) + step);
"""
COPIES = {
    "device": "*(device T*)(y + to) = *(device const T*)(x + from);",
    "reference": "assign(*(device T*)(y + to), *(device const T*)(x + from));",
    "threadgroup": """
        threadgroup uchar tile[32 * (sizeof(T) + 16)];
        *(threadgroup T*)(tile + to) = *(device const T*)(x + from);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        *(device T*)(y + to) = *(threadgroup T*)(tile + to);""",
    "private": """
        uchar own[sizeof(T) + 16];
        *(thread T*)(own + i % 16) = *(device const T*)(x + from);
        for (uint j = 0; j < sizeof(T); ++j) y[to + j] = own[i % 16 + j];""",
}
CASES = [(type_, "device") for type_ in SIZES if type_ != "Long"]
CASES += [(type_, way) for type_ in ["float4", "uint"] for way in list(COPIES)[1:]]


@pytest.mark.parametrize(
    ("type_", "way"),
    [
        CASES[0],
        *(pytest.param(*case, marks=pytest.mark.slow) for case in CASES[1:]),
        pytest.param("Long", "device", marks=pytest.mark.slow),
    ],
)
def test_a_copy_at_any_step(run_source, request, type_, way):
    if way == "reference" and "model" in request.node.name:
        pytest.skip("Not run: the model has no calls.")
    size = SIZES[type_]
    # No byte makes a NaN, whose bits a copy need not keep.
    x = np.random.default_rng(0).integers(100, size=1024, dtype=np.uint8)
    source = f"#define T {type_}\n{HEAD}{COPIES[way]}}}"
    for step in (1, 2, 4, 16):
        y, expected = np.full((2, 32, size + step), 255, np.uint8)
        run_source(source, y, x, np.int32(step))
        expected[:, :size] = x[step * np.arange(32)[:, None] + np.arange(size)]
        np.testing.assert_array_equal(y, expected, f"at steps of {step}")


def test_a_vector_at_every_float(run_source):
    x, y = np.arange(64, dtype=np.float32), np.full(32, np.nan, np.float32)
    source = """
        kernel void k(device float* y, device const float* x,
                      uint i [[thread_index_in_threadgroup]]) {
          y[i] = metal::dot(*(device const float4*)(x + i), float4(1));
        }"""
    run_source(source, y, x)
    np.testing.assert_array_equal(y, 6 + 4 * np.arange(32))
