"""What one statement writes to threadgroup memory, the next reads in every lane."""

import os
import subprocess

import numpy as np
import pytest

from .lockstep_model import Generator, disagrees

SEEDS = 400 if os.environ.get("METALLOID_TEST_FULL") == "1" else 40
T = np.arange(32)
# Threadgroup memory may still hold an earlier test's numbers, so each has its own.
RANDOM = np.random.default_rng(3)


def source_of(body, places="uint t [[thread_index_in_threadgroup]]"):
    return f"""using namespace metal;
        struct Pair {{ uint first, second; }};
        struct Cursor {{ threadgroup uint* at; uint kept[2]; }};
        [[clang::noinline]] uint swap(threadgroup uint* s, uint t, uint x) {{
          s[t] = x;
          return s[t ^ 1];
        }}
        void wait() {{ threadgroup_barrier(mem_flags::mem_threadgroup); }}
        kernel void k(device uint* y, device const uint* x, constant uint& n,
                      {places}) {{
          threadgroup uint s[1024];
          {body}
        }}"""


def test_random_kernels_agree_with_a_model(ml, device):
    for seed in range(SEEDS):
        source = disagrees(ml, device, seed, Generator(seed).program())
        assert source is None, f"Seed {seed}:\n{source}"


# Each kernel has n = 1, and 32 threads.
IN_STEP = {
    "reduction": (
        """s[t] = x[t];
        for (uint step = 16; step > 0; step /= 2) if (t < step) s[t] += s[t + step];
        y[t] = s[0];""",
        lambda x: x.sum(),
    ),
    "volatile_scan": (
        """volatile threadgroup uint* v = s;
        v[t] = x[t];
        for (uint step = 1; step < 32; step *= 2) if (t >= step) v[t] += v[t - step];
        y[t] = v[t];""",
        lambda x: x.cumsum(),
    ),
    "last_lane_tells_all": ("if (t == 31) s[0] = x[9]; y[t] = s[0];", lambda x: x[9]),
    "later_write_wins": (
        "s[t] = 1; if (t == 0) s[31] = x[0]; wait(); y[t] = s[31];",
        lambda x: x[0],
    ),
    "all_add_once": (
        "s[0] = 7; wait(); s[0] += x[0]; wait(); y[t] = s[0];",
        lambda x: 7 + x[0],
    ),
    "first_arm_first": (
        "if (t >= 16) y[t] = s[t] = x[t]; else y[t] = s[t + 16];",
        lambda x: x[T | 16],
    ),
    "cases_in_order": (
        """switch (t % 3) {
          case 2: y[t] = s[t] = x[t]; break;
          case 1: y[t] = s[t] = t < 31 ? s[t + 1] : x[t]; break;
          default: y[t] = s[t + 1]; }""",
        lambda x: x[np.minimum(T // 3 * 3 + 2, 31)],
    ),
    "writer_returns": (
        "if (t == 31) { y[t] = s[0] = x[t]; return; } y[t] = s[0];",
        lambda x: x[31],
    ),
    "function_kept_apart": ("y[t] = swap(s, t, x[t]);", lambda x: x[T ^ 1]),
    "structs": (
        """auto p = (threadgroup Pair*)s;
        p[t] = {t, x[t]}; p[(t + 1) % 32] = p[t];
        const Pair got = p[t]; y[t] = got.second;""",
        lambda x: np.roll(x, 1),
    ),
    "other_widths": (
        """((threadgroup uchar*)s)[t] = t;
        y[t] = ((threadgroup uchar4*)s)[t / 4].w;""",
        lambda x: T | 3,
    ),
    "narrow_index_wraps": (
        "s[t * 8] = x[t]; y[t] = s[uchar(t * 8 + 264)];",
        lambda x: np.roll(x, -1),
    ),
    "pointer_in_a_struct": (
        """Cursor cursor = {s + t, {0, 1}};
        *cursor.at = x[t]; y[t] = s[31 - t] * cursor.kept[n];""",
        lambda x: x[::-1],
    ),
    "table_of_pointers": (
        """threadgroup uint other[32];
        threadgroup uint* both[] = {other, s};
        both[n][t] = x[t]; y[t] = s[31 - t];""",
        lambda x: x[::-1],
    ),
    "address_as_a_number": (
        "*(threadgroup uint*)((ulong)s + 4 * t) = x[t]; y[t] = s[31 - t];",
        lambda x: x[::-1],
    ),
    "atomics": (
        """auto sum = (threadgroup atomic_uint*)s;
        if (t == 31) atomic_store_explicit(sum, 0, memory_order_relaxed);
        atomic_fetch_add_explicit(sum, x[t], memory_order_relaxed);
        y[t] = atomic_load_explicit(sum, memory_order_relaxed);""",
        lambda x: x.sum(),
    ),
    "after_one_lane_spins": (
        """auto flag = (device atomic_uint*)y + 31;
        if (t == 31) while (atomic_load(flag) == 0) {}
        s[t] = x[t];
        const uint got = s[31 - t];
        atomic_store((device atomic_uint*)y + t, got);""",
        lambda x: x[::-1],
    ),
}


def results_of(kernel, group_size, **options):
    x = RANDOM.integers(1, 2**20, 32, np.uint32)
    y = np.full(32, 0xDEADBEEF, np.uint32)
    kernel(y, x, 1, groups=1, group_size=group_size, **options)
    return x, y


@pytest.mark.parametrize("name", IN_STEP)
def test_lanes_stay_in_step(ml, device, name):
    body, expected = IN_STEP[name]
    x, y = results_of(ml.compile(source_of(body), device)["k"], 32)
    assert (y == expected(x)).all()


def test_rows_of_one_simd_group_stay_in_step(ml, device):
    body = """if (p.y == 3) s[p.x] = x[p.x];
        s[8 + 8 * p.y + p.x] = s[p.x];
        y[8 * p.y + p.x] = s[8 + 8 * (3 - p.y) + 7 - p.x];"""
    source = source_of(body, "uint2 p [[thread_position_in_threadgroup]]")
    x, y = results_of(ml.compile(source, device)["k"], (8, 4))
    assert (y == x[7 - T % 8]).all()


def test_memory_that_the_host_sizes_in_a_partial_simd_group(ml, device):
    places = """threadgroup uint* h [[threadgroup(0)]],
        uint t [[thread_index_in_threadgroup]]"""
    kernel = ml.compile(source_of("h[t] = x[t]; y[t] = h[19 - t];", places), device)[
        "k"
    ]
    x, y = results_of(kernel, 20, threadgroup_memory={0: 128})
    assert (y[:20] == x[19::-1]).all()


def test_the_checker_still_points_it_out(ml):
    kernel = ml.compile(source_of(IN_STEP["reduction"][0]), "cpu")["k"]
    report = kernel.check(*np.ones((2, 32), np.uint32), 1, groups=1, group_size=32)
    assert any("race" in finding.kind for finding in report.findings)


ONE_AXIS = (
    "uint t [[thread_position_in_threadgroup]], uint size [[threads_per_threadgroup]]"
)
SYNCHRONISED = {
    "reduction": """s[t] = x[t]; wait();
        for (uint step = size / 2; step > 0; step /= 2) {
          if (t < step) s[t] += s[t + step];
          wait();
        }""",
    "own_elements": """for (uint i = t; i < n; i += size) s[i] = x[i];
        for (uint i = t; i < n; i += size) s[i] *= s[i];""",
    "own_row": "for (uint j = 0; j < n; ++j) s[t * n + j] = x[j];",
    "padded_tile": """for (short row = t / 4; row < 64; row += 8)
          for (short j = 0; j < 3; ++j) s[row * 13 + t % 4 * 3 + j] = x[j];""",
    "either_arm": "if (x[t] > 5) s[t] = x[t + 1]; else s[t] = n;",
    "one_thread": "if (t == 0) for (uint i = 1; i < n; ++i) s[x[i]] += s[i - 1];",
    "histogram": """for (uint i = t; i < n; i += size) atomic_fetch_add_explicit(
          (threadgroup atomic_uint*)s + x[i], 1, memory_order_relaxed);""",
    "two_buffers": """for (uint turn = 0; turn < n; ++turn) {
          if (t < 256) s[(turn + 1) % 2 * 256 + t] = x[turn];
          for (uint j = 0; j < 256; ++j) y[t] += s[turn % 2 * 256 + j];
          wait();
        }""",
}


@pytest.fixture
def count_barriers(build_dir, tmp_path):
    """Those of a SIMD group, in the module that every target starts from."""

    def count(source):
        path = tmp_path / "k.metal"
        path.write_text(source)
        compiler = build_dir / "libexec" / "metalloid" / "metalloid-compiler"
        command = [compiler, "--emit", "neutral", path, "k"]
        code = subprocess.check_output(command, text=True)
        return code.count("call void @__msl_simdgroup_barrier")

    return count


@pytest.mark.parametrize("name", SYNCHRONISED)
def test_a_synchronised_kernel_gets_no_barrier(count_barriers, name):
    body = SYNCHRONISED[name] + "wait(); y[t] = s[n]; wait();"
    assert count_barriers(source_of(body, ONE_AXIS)) == 0
    assert count_barriers(source_of(body + "s[t] = t; y[t] = s[0];", ONE_AXIS)) == 1
