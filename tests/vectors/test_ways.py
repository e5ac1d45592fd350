"""Which way a kernel runs, and what only vectors could get wrong."""

import numpy as np
import pytest

WAIT = "threadgroup_barrier(mem_flags::mem_threadgroup);"
HEADER = """
#include <metal_stdlib>
using namespace metal;
uint depth(uint n) { return n < 2 ? n : depth(n - 1) + depth(n - 2); }
__attribute__((noinline)) float3 turned(float3 v) { return v.yzx; }
"""


def kernel_of(ml, body, attribute=""):
    source = f"""{HEADER} {attribute}
      kernel void k(device uint* out, device const uint* in,
          uint i [[thread_position_in_grid]], uint t [[thread_index_in_threadgroup]]) {{
        {body}
      }}"""
    return ml.compile(source, device="cpu").kernel("k")


def run(ml, body, values, threads=64):
    out = np.full(threads, 0xDEADBEEF, np.uint32)
    kernel = kernel_of(ml, body)
    kernel(out, np.asarray(values, np.uint32), threads=threads, group_size=64)
    assert kernel.plan(groups=1, group_size=64).method.startswith("as vectors")
    return out


@pytest.mark.parametrize(
    ("body", "method"),
    [
        ("out[i] = in[i];", "as vectors of 32 threads"),
        (
            f"{WAIT} out[i] = 1;",
            "as vectors of 32 threads, which take turns at barriers",
        ),
        ("out[i] = depth(in[i]);", "as one loop, since it recurses"),
        (
            f"uint a[9000]; a[in[i]] = 1; {WAIT} out[i] = a[in[0]];",
            "on fibers, since each thread has more than 32 KiB of arrays",
        ),
        (
            "while (((volatile device uint*)out)[0] == 0) {}",
            "on fibers, since a thread may spin until another stores something",
        ),
    ],
)
def test_the_plan_says_which_way_and_why(ml, body, method):
    assert kernel_of(ml, body).plan(groups=1, group_size=64).method == method


def test_a_lone_thread_is_left_to_itself(ml):
    kernel = kernel_of(ml, "out[i] = 1;", "[[max_total_threads_per_threadgroup(1)]]")
    assert kernel.plan(groups=1, group_size=1).method.startswith("as one loop")


def test_an_unknown_processor_is_refused(ml, monkeypatch):
    monkeypatch.setenv("METALLOID_PROCESSOR", "abacus")
    with pytest.raises(ml.ArgumentError, match="no processor called 'abacus'"):
        kernel_of(ml, "out[i] = 77;")


def test_a_call_takes_and_gives_each_lanes_vector(ml, processor):
    values = np.arange(66) * 3
    body = "out[i] = turned(float3(in[i], in[i + 1], in[i + 2])).y;"
    assert np.array_equal(run(ml, body, values), values[2:])


@pytest.mark.parametrize("kind", ["int", "uint", "short", "uchar", "long"])
def test_lanes_divide_exactly(ml, processor, kind):
    dtype = {"int": "i4", "uint": "u4", "short": "i2", "uchar": "u1", "long": "i8"}
    generator = np.random.default_rng(1)
    values = generator.integers(2**32, size=2048) >> generator.integers(32, size=2048)
    values[1024:] |= 2
    a, b = (each.astype(dtype[kind]).astype(int) for each in np.split(values, 2))
    quotient = np.sign(a) * np.sign(b) * (abs(a) // abs(b))
    body = f"{kind} a = in[i], b = in[i + 1024]; out[i] = a / b * 7 + a % b;"
    expected = (quotient * 7 + a - quotient * b).astype(np.uint32)
    assert np.array_equal(run(ml, body, values, 1024), expected)


@pytest.mark.parametrize("kind", ["int32", "uint32", "int16", "uint8"])
def test_lanes_convert_with_saturation(ml, processor, kind):
    reals = [np.nan, np.inf, 0.9, 127.5, 255.9, 256, 32767.5, 32768, 2**31 - 128]
    reals = np.array([*reals, 2**31, 2**32 - 256, 2**32, 1e30], np.float32)
    reals = np.resize([*reals, *-reals], 64)
    limits = np.iinfo(kind)
    expected = np.nan_to_num(reals.astype(float)).clip(limits.min, limits.max)
    found = run(ml, f"out[i] = {kind}_t(as_type<float>(in[i]));", reals.view("u4"))
    assert np.array_equal(found, expected.astype(np.int64).astype(np.uint32))


def test_extremes_pass_over_nan_and_tell_zeros_apart(ml, processor):
    reals = np.array([np.nan, -0.0, 0.0, -0.0] * 8 + [np.nan] * 32, np.float32)
    body = """float x = as_type<float>(in[i]), low = simd_min(x), high = simd_max(x);
      out[i] = as_type<uint>(i % 2 ? low : high);"""
    found = run(ml, body, reals.view("u4"))
    assert list(found[:2]) == [0, 0x80000000]
    assert np.isnan(found[32:].view("f")).all()


def test_atomics_count_every_lane(ml, processor):
    values = np.random.default_rng(2).integers(64, size=64)
    body = f"""threadgroup atomic_uint bins[64], most;
      const auto order = memory_order_relaxed;
      atomic_store_explicit(&bins[t], 0, order);
      atomic_store_explicit(&most, 0, order);
      {WAIT}
      atomic_fetch_add_explicit(&bins[in[t] % 64], 1, order);
      if (t % 3 == 0) atomic_fetch_add_explicit(&bins[in[t] % 8], 1, order);
      if (in[t] < 50) atomic_fetch_max_explicit(&most, in[t], order);
      {WAIT}
      out[t] = atomic_load_explicit(&bins[t], order)
          + 100 * atomic_load_explicit(&most, order);"""
    counts = np.bincount([*values, *values[::3] % 8], minlength=64)
    assert np.array_equal(
        run(ml, body, values), counts + 100 * max(values[values < 50])
    )


def test_pointers_in_a_private_array_keep_their_bounds(ml):
    body = """device const uint* rows[2];
      for (int row = 0; row < 2; ++row) rows[row] = in + 64 * row;
      uint sum = 0;
      for (int row = 0; row < 2 && row < in[0]; ++row) sum += rows[row][i];
      out[i] = sum + rows[in[i] % 2][1];"""
    values = np.arange(128) + 2
    expected = values[:64] + values[64:] + values[64 * (values[:64] % 2) + 1]
    assert np.array_equal(run(ml, body, values), expected)
