"""Kernels whose faulty lines are marked, and what the checker says of them."""

import os
import subprocess
from pathlib import Path

import metalloid as ml
import numpy as np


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
    assert report.ok and not report.findings and not report.notes, report


def run(*command, status, folder, **variables):
    """Runs a program that can import the same metalloid."""
    paths = [str(Path(ml.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), **variables},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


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
