"""The gated-delta benchmark runs mlx-lm's kernels on tensors, and verifies them."""

import subprocess
import sys


def test_gated_delta_benchmark(pytestconfig):
    script = pytestconfig.rootpath / "bench" / "clients_gated_delta.py"
    command = [sys.executable, script, "--tokens=3", "--repeats=1"]
    output = subprocess.check_output(command, text=True, timeout=300)
    assert output.count("mlx-lm's") == 2
