"""The checker with clang++ as the compiler, whose sanitizers differ from g++'s."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import metalloid as ml
import pytest

from .harness import CLANG_NOTE, IS_CLANG, fresh

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("clang++"), reason="clang++ is not on PATH."),
]


@pytest.mark.skipif(IS_CLANG, reason="The findings are tested with clang++ already.")
def test_findings(build_dir):
    findings = Path(__file__).with_name("test_findings.py")
    options = ["-q", "-p", "no:cacheprovider", f"--build-dir={build_dir}"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, findings],
        env={**os.environ, "METALLOID_CXX": "clang++"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_source_that_cannot_be_rewritten_says_what_that_leaves_out(monkeypatch):
    # The checker renames `a` until the end of its declaration.
    source = """
    kernel void k(device float* y) {
      float a[2], b[sizeof(a)];
      y[1] = a[0] = b[0] = 1;
    }"""
    monkeypatch.setenv("METALLOID_CXX", "clang++")
    kernel = ml.compile(source, device="cpu")["k"]
    report = kernel.check(fresh(1), threads=1, group_size=1)
    (note,) = report.notes
    assert not report.ok and note != CLANG_NOTE
    assert "may lack their lines" in note and "METALLOID_CXX" in note
