"""Kernels whose faulty lines are marked, and what the checker says of them."""

import os
import subprocess
from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

COMPILER = os.environ.get("METALLOID_CXX") or "c++"
IS_CLANG = b"clang" in subprocess.check_output([COMPILER, "--version"])
CLANG_NOTE = (
    "the compiler is clang++, so some overruns and uninitialised reads of private "
    "arrays and vectors, and some misaligned vectors, were not looked for; set "
    "METALLOID_CXX to GNU's g++ to check those"
)
USUAL_NOTES = [CLANG_NOTE] if IS_CLANG else []


def missed_by_clang(*values):
    mark = pytest.mark.xfail(IS_CLANG, reason="Only g++ sees this.", strict=True)
    return pytest.param(*values, marks=mark)


def floats(count, seed=0):
    return np.random.default_rng(seed).uniform(1, 2, count).astype(np.float32)


def fresh(count, dtype=np.float32):
    """An output whose bytes are all 0xff."""
    size = np.dtype(dtype).itemsize
    return np.full(count * size, 0xFF, np.uint8).view(dtype)


def summary(report):
    """The findings, as a set of (kind, severity, line, buffer)."""
    return {(f.kind, f.severity, f.line, f.buffer) for f in report.findings}


def only(report):
    assert len(report.findings) == 1, report
    return report.findings[0]


def assert_clean(report):
    assert report.ok and not report.findings and report.notes == USUAL_NOTES, report


def remarks(capfd):
    """What checked launches printed, but for the note that clang++ always has."""
    lines = capfd.readouterr().err.splitlines()
    return [line for line in lines if not (IS_CLANG and line.endswith(CLANG_NOTE))]


class Kernels:
    """A file beside the tests. A comment `// @name` marks a line."""

    def __init__(self, name):
        self.path = Path(__file__).with_name(name)
        self.lines = self.path.read_text().splitlines()
        self.library = ml.load(self.path, device="cpu")

    def __getitem__(self, name):
        return self.library[name]

    def line(self, mark):
        (number,) = (
            number
            for number, text in enumerate(self.lines, 1)
            if f"@{mark}" in text.partition("//")[2].split()
        )
        return number
