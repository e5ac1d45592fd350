"""Races and overruns that other GPU software shipped, each made small."""

import metalloid as ml
import numpy as np
import pytest

from .harness import Kernels, assert_clean, floats, fresh, only, summary

kernels = Kernels("faults.metal")
line = kernels.line


def check_race(mode, size):
    return kernels["shipped_races"].check(
        floats(size), fresh(size), mode, groups=1, group_size=size, outputs=["y"]
    )


def test_slot_is_overwritten_while_others_read_it():
    report = check_race(0, 64)
    race = only(report)
    assert not report.ok
    assert (race.kind, race.buffer) == ("race", "s")
    assert {race.line, race.other_line} == {line("slot-read"), line("slot-write")}
    assert "write-after-read" in race.message
    assert "mem_threadgroup" in race.message
    assert len(set(race.threads)) == 2
    assert_clean(check_race(1, 64))


def test_tree_maximum_needs_a_barrier_in_its_loop():
    assert summary(check_race(2, 256)) == {("race", "error", line("tree"), "s")}
    assert_clean(check_race(3, 256))


def test_race_is_found_when_the_numbers_come_out_right():
    race = only(check_race(4, 256))
    assert race.severity == "error"
    assert {race.line, race.other_line} == {line("mean-read"), line("mean-write")}


@pytest.mark.parametrize("size", [(64, 64, 64), (784, 256, 32)])
def test_tiled_matmul(size):
    rows, depth, columns = size
    a, b = np.ones(rows * depth, np.float32), np.ones(depth * columns, np.float32)
    c = fresh(rows * columns)
    matmul = kernels["matmul"]
    grid = {"threads": (columns, rows), "group_size": (16, 16)}

    racy = matmul.check(a, b, c, size, False, **grid)
    assert {(f.buffer, frozenset((f.line, f.other_line))) for f in racy.findings} == {
        (name, frozenset((line(name), line("product")))) for name in ("left", "right")
    }
    assert_clean(matmul.check(a, b, c, size, True, **grid, outputs=["c"]))
    matmul(a, b, c, size, True, **grid)
    assert (c == depth).all()


def check_overrun(x, y, mode, threads):
    return kernels["shipped_overruns"].check(
        x, y, mode, threads=threads, group_size=threads, outputs=["y"]
    )


def test_unguarded_rows_are_reported_as_reads_and_as_writes():
    read, write = check_overrun(floats(5 * 32), fresh(5), 0, 64).findings
    assert (read.line, read.buffer, read.ranges) == (
        line("row-read"),
        "x",
        [(160, 255)],
    )
    assert (write.line, write.buffer, write.ranges) == (
        line("row-write"),
        "y",
        [(5, 7)],
    )
    assert "read past the end" in read.message
    assert "write past the end" in write.message


def test_first_store_past_the_end_is_named():
    finding = only(check_overrun(floats(1), fresh(12), 1, 24))
    assert (finding.kind, finding.buffer, finding.element) == ("out-of-bounds", "y", 12)
    assert (finding.count, finding.threads) == (12, [(12, 0, 0)])


def test_wide_load_reads_past_the_last_row():
    padded = np.array([1] * 20 + [np.nan] * 4, np.float32)
    x, y = padded[:20], fresh(4)
    finding = only(check_overrun(x, y, 2, 4))
    assert (finding.line, finding.buffer, finding.element) == (line("wide"), "x", 20)
    assert_clean(check_overrun(x, y, 3, 4))
    kernels["shipped_overruns"](x, y, 3, threads=4, group_size=4)
    assert y.tolist() == [5] * 4


def test_far_store_names_kernel_buffer_and_offset():
    report = check_overrun(floats(1), fresh(256), 4, 1)
    assert not report.ok
    for part in ("'shipped_overruns'", "'y'", "at byte 128,000 of 1,024"):
        assert part in str(report)


def test_zero_times_a_fresh_output():
    report = check_overrun(floats(2), np.zeros(2, np.float32), 5, 2)
    assert summary(report) == {("uninitialized", "error", line("fresh"), "y")}


@pytest.mark.parametrize("axis", range(5))
def test_sum_of_a_permuted_view(axis):
    x = np.arange(720, dtype=np.float32).reshape(2, 3, 4, 5, 6).transpose(3, 0, 4, 2, 1)
    y = fresh(720 // x.shape[axis])
    arguments = (ml.strided(x), y, x.shape, [s // 4 for s in x.strides], axis)
    assert_clean(kernels["sum_axis"].check(*arguments, threads=y.size, outputs=["y"]))
    kernels["sum_axis"](*arguments, threads=y.size)
    np.testing.assert_array_equal(y, x.sum(axis).ravel())
