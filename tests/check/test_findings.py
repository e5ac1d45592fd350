"""Each kind of finding, beside the nearest case that is correct."""

import metalloid as ml
import numpy as np
import pytest

from .harness import Kernels, assert_clean, floats, fresh, only, summary

kernels = Kernels("faults.metal")
line = kernels.line
TWO_GROUPS = {"groups": 2, "group_size": 64}


@pytest.mark.parametrize(
    ("mode", "severity", "marks"),
    [
        pytest.param(0, "error", {"groups"}, id="between groups"),
        pytest.param(1, "warning", {"same"}, id="one value"),
        pytest.param(2, None, None, id="neighbouring bytes"),
        pytest.param(3, "error", {"bytes"}, id="one byte of two"),
        pytest.param(4, None, None, id="atomics"),
        pytest.param(5, "error", {"reset", "count"}, id="atomic and plain"),
        pytest.param(6, "warning", {"share", "take"}, id="wrong flag"),
        pytest.param(7, "warning", {"share", "take"}, id="SIMD barrier, no flag"),
        pytest.param(8, None, None, id="SIMD barrier"),
        pytest.param(9, "error", {"share", "take"}, id="across SIMD groups"),
        pytest.param(10, None, None, id="SIMD operation"),
        pytest.param(11, "error", {"share", "take"}, id="lanes left out"),
        pytest.param(12, None, None, id="fenced handover"),
        pytest.param(13, "error", {"partial", "total"}, id="unfenced handover"),
        pytest.param(15, "error", {"lost"}, id="lost update of zero"),
        pytest.param(16, None, None, id="compare-exchange loops"),
    ],
)
def test_races(mode, severity, marks):
    y = np.zeros(128, np.float32)
    report = kernels["orders"].check(floats(128), y, mode, **TWO_GROUPS)
    assert not y.any()
    if severity is None:
        return assert_clean(report)
    race = only(report)
    assert (race.kind, race.severity) == ("race", severity)
    assert {race.line, race.other_line} == set(map(line, marks))
    assert report.ok == (severity == "warning")


def test_race_through_aliased_buffers():
    x = floats(129)
    assert_clean(kernels["orders"].check(x, fresh(128), 14, **TWO_GROUPS))
    assert summary(kernels["orders"].check(x, x, 14, **TWO_GROUPS)) == {
        ("race", "error", line("in-place"), "y"),
        ("limit", "warning", None, "y"),
    }


def test_vectors_are_followed_to_the_byte():
    def check(mode, **keywords):
        return kernels["vectors"].check(
            fresh(4), fresh(8), mode, threads=2, group_size=2, **keywords
        )

    assert_clean(check(0))
    assert summary(check(1)) == {("race", "error", line("whole"), "v")}
    assert_clean(check(2, outputs=["w"]))
    assert_clean(check(3))
    assert summary(check(4)) == {("race", "error", line("swizzle"), "v")}


def check_bounds(mode, at):
    grid = {"threads": 1, "group_size": 1, "threadgroup_memory": {0: 32}}
    return kernels["bounds"].check(floats(8), fresh(8), at, mode, **grid)


@pytest.mark.parametrize("at", [-1, 8, 2**20, 2**32, -(2**31), 2**40, 2**58])
@pytest.mark.parametrize(
    ("mode", "mark", "name"),
    [(0, "device", "x"), (1, "declared", "s"), (2, "given", "given")],
)
def test_shared_memory_however_far(mode, mark, name, at):
    finding = only(check_bounds(mode, at))
    assert (finding.kind, finding.line) == ("out-of-bounds", line(mark))
    assert (finding.buffer, finding.element) == (name, at)
    assert_clean(check_bounds(mode, 7))


@pytest.mark.parametrize("at", [-1, 4, 40, 2**20, 2**40])
@pytest.mark.parametrize(
    ("mode", "mark"), [(3, "own"), (4, "pointer"), (9, "own-write")]
)
def test_private_arrays_however_far(mode, mark, at):
    finding = only(check_bounds(mode, at))
    assert (finding.kind, finding.line) == ("out-of-bounds", line(mark))
    assert mode != 4 or f"faults.metal:{line('caller')}" in finding.message
    assert_clean(check_bounds(mode, 3))


@pytest.mark.parametrize(
    ("mode", "mark", "words"),
    [
        (5, "skewed", "misaligned read of 16 bytes at byte 4"),
        (6, "const", "which is const"),
        (7, "wild", "in no buffer"),
        (8, "minus-one", "x[4294967295]"),
    ],
)
def test_bad_addresses(mode, mark, words):
    finding = only(check_bounds(mode, 1))
    assert (finding.kind, finding.line) == ("out-of-bounds", line(mark))
    assert words in finding.message


@pytest.mark.parametrize(
    ("mode", "mark", "name"),
    [(0, "stale", "s"), (1, "sums", "sums"), (2, "one", "one")],
)
def test_reads_of_what_nothing_wrote(mode, mark, name):
    report = kernels["values"].check(floats(128), fresh(128), mode, **TWO_GROUPS)
    assert summary(report) == {("uninitialized", "error", line(mark), name)}


def test_alignment_counts_from_the_start_of_a_buffer():
    grid = {"threads": 1, "group_size": 1, "threadgroup_memory": {0: 32}}
    assert_clean(kernels["bounds"].check(floats(10)[2:], fresh(8), 4, 5, **grid))


def check_locals(mode, at):
    x = np.full(16, 0xFBFBFBFB, np.uint32).view(np.float32)
    return kernels["locals"].check(x, fresh(16), at, mode, threads=1, group_size=1)


@pytest.mark.parametrize(
    ("mode", "mark", "kind", "bad", "good"),
    [
        (0, "copy-in", "out-of-bounds", 1, 4),
        (1, "copy-out", "out-of-bounds", 2, 4),
        (2, "copy-named", "out-of-bounds", 3, 0),
        (3, "one-past", "out-of-bounds", 2, 1),
        (4, "component", "uninitialized", 1, 0),
        (5, "byte", "uninitialized", 1, 0),
        (6, "copy-member", "out-of-bounds", 1, 4),
        (7, "in-struct", "out-of-bounds", 4, 3),
        (8, "in-switch", "uninitialized", 1, 0),
    ],
)
def test_locals_and_whole_vectors(mode, mark, kind, bad, good):
    assert_clean(check_locals(mode, good))
    finding = check_locals(mode, bad).findings[0]
    assert (finding.kind, finding.line) == (kind, line(mark))


@pytest.mark.parametrize(
    ("mode", "mark", "kind", "bad", "good", "words"),
    [
        (0, "lane", "out-of-bounds", 3, 2, "a vector of 3 elements"),
        (1, "lane-write", "out-of-bounds", -1, 0, "index -1"),
        (2, "member", "uninitialized", 1, 0, "'pair'"),
        (3, "beside", "uninitialized", 1, 0, "'second'"),
        (4, "row", "out-of-bounds", 2, 1, "an array of 2 elements"),
        (5, "either", "out-of-bounds", 2, 1, "through a pointer"),
        (6, "table", "out-of-bounds", 3, 2, "through a pointer"),
        (7, "stored", "out-of-bounds", -1, 1, "through a pointer"),
        (8, "packed", "uninitialized", 1, 0, "'packed'"),
        (9, "each-turn", "uninitialized", 2, 1, "'kept'"),
        (10, "fixed", "out-of-bounds", 1, 0, "through a pointer"),
        (11, "endless-call", "out-of-bounds", -1, 9, "crashed"),
        (12, "whole-struct", "uninitialized", 1, 0, "'shared'"),
    ],
)
def test_members_components_and_pointers(mode, mark, kind, bad, good, words):
    def check(at):
        grid = {"threads": 1, "group_size": 1}
        return kernels["parts"].check(floats(8), fresh(8), at, mode, **grid)

    assert_clean(check(good))
    finding = only(check(bad))
    assert (finding.kind, finding.line) == (kind, line(mark))
    assert words in finding.message


def test_what_has_no_value_yet_may_be_copied():
    grid = {"threads": 1, "group_size": 1}
    assert_clean(kernels["parts"].check(floats(8), fresh(8), 1, 13, **grid))


def test_an_overrun_from_one_member_into_the_next():
    grid = {"threads": 1, "group_size": 1}
    assert_clean(kernels["parts"].check(floats(8), fresh(8), 1, 14, **grid))
    finding = only(kernels["parts"].check(floats(8), fresh(8), 2, 14, **grid))
    assert (finding.line, finding.buffer) == (line("in-struct"), "low")


def test_end_pointers_and_packed_copies_are_correct():
    assert_clean(check_locals(9, 1))


def test_a_function_with_an_array_still_gives_a_constant():
    source = """
    constexpr float second(float first) {
      float pair[2] = {};
      pair[1] = first + 1;
      return pair[1];
    }
    constant float two = second(1);
    kernel void k(device float* y) { y[0] = two; }"""
    kernel = ml.compile(source, device="cpu")["k"]
    assert_clean(kernel.check(fresh(1), threads=1, group_size=1))


def test_unwritten_outputs():
    def check(size, mode, **grid):
        return kernels["values"].check(
            floats(4), fresh(size), mode, **grid, outputs="y"
        )

    gaps = only(check(5000, 3, **TWO_GROUPS))
    assert (gaps.kind, gaps.buffer) == ("unwritten", "y")
    assert gaps.ranges == [(30, 39), (70, 79), (110, 119), (128, 4999)]
    assert "mistaken" not in gaps.message
    for size, mode in ((128 * 64, 4), (128, 6)):
        short = only(check(size, mode, threads=128, group_size=64))
        assert "mistaken for groups" in short.message
        assert_clean(check(size, mode, groups=128, group_size=64))
    assert only(check(3, 4, groups=0, group_size=64)).ranges == [(0, 2)]


def test_a_buffer_that_is_no_output_is_state():
    assert_clean(kernels["values"].check(floats(4), fresh(999), 5, **TWO_GROUPS))


@pytest.mark.parametrize(
    ("mode", "kind", "severity", "mark", "size"),
    [
        (0, "divergent-barrier", "error", "skipped", 64),
        (1, "divergent-barrier", "error", "odd", 64),
        (2, "divergent-barrier", "warning", "after-return", 64),
        (3, "divergent-barrier", "error", "uneven", 64),
        (4, "inactive-lane", "error", "used", 64),
        (5, "inactive-lane", "warning", "unused", 20),
        (6, "timeout", "error", "endless", 64),
        (7, "divergent-barrier", "error", "few-lanes", 64),
        (8, "divergent-barrier", "warning", "first-missed", 64),
        (9, "race", "error", "after-vote", 32),
        (10, "inactive-lane", "error", "half-product", 32),
    ],
)
def test_control_flow(mode, kind, severity, mark, size):
    report = kernels["control"].check(
        floats(128), fresh(128), mode, groups=2, group_size=size, timeout=0.2
    )
    buffer = "s" if kind == "race" else None
    assert summary(report) == {(kind, severity, line(mark), buffer)}


def check_arithmetic(mode, a=1, b=1, f=1.0, threads=4):
    y = fresh(threads, np.uint32)
    return kernels["arithmetic"].check(
        np.arange(64, dtype=np.uint32), y, a, b, f, mode, threads=threads, group_size=1
    )


@pytest.mark.parametrize(
    ("mode", "mark", "bad", "good", "words"),
    [
        (0, "signed", {"a": 65536, "b": 32768}, {"a": -65536, "b": 32768}, "65,536"),
        (1, "divide", {"b": 0}, {"b": -1}, "by zero"),
        (1, "divide", {"a": -(2**31), "b": -1}, {"a": -(2**31)}, "by -1"),
        (2, "cast", {"f": 256.0}, {"f": 255.9}, "256 is outside"),
        (2, "cast", {"f": -1.0}, {"f": -0.9}, "-1 is outside"),
        (3, "implicit", {"f": 3e9}, {"f": np.nan}, "is outside"),
        (4, "vector", {"a": 2**31 - 1}, {"a": 2**31 - 2}, "2,147,483,647"),
        (11, "packed-sum", {"a": 2**31 - 1}, {"a": 2**31 - 2}, "2,147,483,647"),
        (12, "vector-cast", {"f": 256.0}, {"f": 255.9}, "256 is outside"),
        (13, "vector-divide", {"b": 0}, {"b": -1}, "by zero"),
        (21, "step", {"a": 2**31 - 2}, {"a": 2**31 - 3}, "2,147,483,647 + 1"),
        (14, "negate", {"a": -(2**31)}, {"a": 2**31 - 1}, "-2,147,483,648"),
    ],
)
def test_overflow(mode, mark, bad, good, words):
    finding = only(check_arithmetic(mode, **bad))
    assert (finding.kind, finding.line) == ("overflow", line(mark))
    assert words in finding.message
    assert_clean(check_arithmetic(mode, **good))


@pytest.mark.parametrize(
    ("mode", "mark"), [(5, "wrap"), (6, "advance"), (15, "scaled"), (16, "lanes")]
)
def test_wrap_to_an_address_that_is_in_bounds(mode, mark):
    report = check_arithmetic(mode, a=-(2**31), threads=3)
    (wrap,) = (f for f in report.findings if f.kind == "overflow")
    assert (wrap.line, wrap.threads) == (line(mark), [(2, 0, 0)])
    assert "4,294,967,296" in wrap.message


@pytest.mark.parametrize(
    ("mode", "mark", "bad", "good"),
    [
        (17, "lane-sum", 2**29, -(2**29)),
        (18, "lane-product", -216, 215),
        (19, "lane-scan", 2**30, 2**29),
    ],
)
def test_a_total_over_lanes_may_overflow(mode, mark, bad, good):
    def check(mode, a):
        y = fresh(4, np.uint32)
        return kernels["arithmetic"].check(
            y.copy(), y, a, 1, 1.0, mode, threads=4, group_size=4
        )

    assert_clean(check(mode, good))
    assert summary(check(mode, bad)) == {("overflow", "error", line(mark), None)}
    assert_clean(check(20, bad))


@pytest.mark.parametrize("mode", [7, 8, 9])
def test_hashes_and_negative_offsets_may_wrap(mode):
    assert_clean(check_arithmetic(mode, threads=50_000))


@pytest.mark.parametrize("f", [np.inf, -np.inf, np.nan, 3e38, -3e38, 1e-45, 0.0])
def test_library_functions_are_never_blamed(f):
    assert_clean(check_arithmetic(10, f=f))


def test_a_large_launch_is_sampled_at_its_ends_and_boundaries():
    source = """
    kernel void k(device uchar* y, constant ulong& bad,
                  ulong i [[thread_position_in_grid]]) {  // metalloid: waive limit
      if (i == bad) y[1] = 1;
    }"""
    kernel = ml.compile(source, device="cpu")["k"]
    size = 10**12
    for bad in (0, 65535, 2**31, 2**32 - 1, 2**32, size - 1, size):
        report = kernel.check(
            fresh(1, np.uint8), bad, threads=size, group_size=100, max_threads=10**5
        )
        assert report.ok == (bad == size)
        assert report.sampled and report.groups_checked == 1000
        assert "sampled" in str(report)
    report = kernel.check(fresh(1, np.uint8), 777_777, threads=10**6)
    assert not report.sampled and only(report).threads == [(777_777, 0, 0)]
