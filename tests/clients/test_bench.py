"""The gated-delta benchmark runs mlx-lm's kernels on tensors, and verifies them."""

import runpy
import sys

from .harness import launching


def test_gated_delta_benchmark(pytestconfig, monkeypatch):
    script = pytestconfig.rootpath / "bench" / "clients_gated_delta.py"
    monkeypatch.setattr(sys, "argv", [script.name, "--tokens=3", "--repeats=1"])
    # Two kernels, each verified once and timed once.
    with launching(4):
        runpy.run_path(str(script), run_name="__main__")
