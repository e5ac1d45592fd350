"""What some lanes skip ends as on the CPU, or is an error. It never hangs."""

import numpy as np
import pytest

PRELUDE = """using namespace metal;
    void wait() { threadgroup_barrier(mem_flags::mem_threadgroup); }
    kernel void k(device float* y, device const float* x, constant uint& n,
                  uint t [[thread_index_in_threadgroup]]) {"""
T = np.arange(96)


def lanes_where(mask):
    """What simd_sum(1) gives to those that the mask has, and 0 for the rest."""
    return np.repeat(mask.reshape(3, 32).sum(axis=1), 32) * mask


# Each has its results for n = 40.
BARRIERS = {
    "then_sums": (
        "if (t < n) { wait(); y[t] = simd_sum(1.0f); } y[t] += simd_sum(1.0f);",
        lanes_where(T < 40) + 32,
    ),
    "then_work": ("if (t < n) { wait(); y[t] = 1; } y[t] += 2;", 2 + (T < 40)),
    "then_another": ("if (t % 2) wait(); y[t] = 1; wait(); y[t] += 2;", 3),
    "after_a_return": ("if (t >= n) return; wait(); y[t] = 1; wait();", T < 40),
    "in_both_arms": (
        """threadgroup float s[96];
        if (t % 3) { s[t] = 1; wait(); y[t] = s[t / 3 * 3]; }
        else { s[t] = 2; wait(); y[t] = s[t + 1]; }""",
        1 + (T % 3 != 0),
    ),
    "others_wait_at_the_join": (
        """threadgroup float s[96];
        s[t] = 0; wait();
        if (t % 2) { wait(); wait(); s[t] = 5; }
        wait(); y[t] = s[(t + 33) % 96];""",
        5 * (T % 2 == 0),
    ),
    "uneven_loop": (
        "for (uint i = t; i < 4 * n; i += 96) { wait(); y[t] += 1; } y[t] *= 2;",
        2 + 2 * (T < 64),
    ),
    "uneven_loop_with_sums": (
        """for (uint i = 0; i < t % 3; ++i) { wait(); y[t] += simd_sum(1.0f); }
        y[t] += simd_sum(1.0f);""",
        lanes_where(T % 3 > 0) + lanes_where(T % 3 > 1) + 32,
    ),
    "break_and_return": (
        """for (uint i = 0; i < 3; ++i) {
          if (t == 7 * i) return;
          if (t > n + i) break;
          wait();
        }
        y[t] = simd_sum(1.0f);""",
        lanes_where(~np.isin(T, [0, 7, 14])),
    ),
    "one_arm_sums": (
        """if (t % 2) wait(); else y[t] = simd_sum(1.0f);
        wait(); y[t] += simd_sum(1.0f);""",
        lanes_where(T % 2 == 0) + 32,
    ),
    "simd_barriers": (
        """if (t < n) simdgroup_barrier(mem_flags::mem_none);
        else if (t % 2) { wait(); simdgroup_barrier(mem_flags::mem_none); }
        y[t] = simd_sum(1.0f);""",
        32,
    ),
}


def results_of(ml, device, body, n, threads=96):
    y = np.zeros(96, "f")
    kernel = ml.compile(f"{PRELUDE} {body} }}", device)["k"]
    kernel(y, np.arange(64, dtype="f") % 7, n, groups=1, group_size=threads)
    return y


@pytest.mark.parametrize("name", BARRIERS)
def test_a_barrier_that_some_lanes_skip(ml, device, name):
    body, expected = BARRIERS[name]
    assert (results_of(ml, device, body, 40) == expected).all()


MATRICES = {
    "product": """simdgroup_load(a, x, 8);
        if (t < n) simdgroup_multiply(c, a, a);""",
    "after_a_return": """if (t >= n) return;
        simdgroup_load(a, x, 8); simdgroup_multiply(c, a, a);""",
    "uneven_loop": """simdgroup_load(a, x, 8);
        for (uint i = t; i < n; i += 96) simdgroup_multiply_accumulate(c, a, a, c);""",
    "halves": """simdgroup_half8x8 h(2);
        if (t < n) simdgroup_multiply_accumulate(c, h, h, c);""",
    "transposed_load": "if (t < n) simdgroup_load(c, x, 8, 0, true);",
}


def with_matrices(name):
    return f"""simdgroup_float8x8 a, c(0);
        {MATRICES[name]}
        y[t] = c.thread_elements()[0];"""


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_operation_that_some_lanes_skip(ml, device, name):
    body = with_matrices(name)
    # The first SIMD group is whole, and its results do not depend on the second's.
    whole = results_of(ml, device, body, 32)
    assert whole[:32].any() and not whole[32:].any()
    if device == "cpu":
        assert (results_of(ml, device, body, 40)[:32] == whole[:32]).all()
    else:
        with pytest.raises(ml.LaunchError, match=r"some lanes .* at <source>:\d"):
            results_of(ml, device, body, 40)
    assert (results_of(ml, device, body, 32) == whole).all()


def test_lanes_that_a_simd_group_lacks_hold_zeros(ml, device):
    body = """simdgroup_float8x8 c, a = make_filled_simdgroup_matrix<float, 8>(1);
        simdgroup_multiply(c, a, a);
        y[t] = c.thread_elements()[0];"""
    # Sixteen lanes hold the first four rows.
    y = results_of(ml, device, body, 0, threads=48)
    assert (y[:48] == [8] * 32 + [4] * 16).all()
