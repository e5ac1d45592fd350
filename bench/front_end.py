"""The front end's processor time on ggml's Metal sources.

Each sample is a whole `metalloid translate` process: it starts, preprocesses,
scans, and lowers one kernel.
"""

import argparse
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.conformance.ggml_library.kernels import files, instances_by_name
from tests.conformance.ggml_library.sources import folder
from tests.conformance.instance import Instance

TARGET_SECONDS = 0.3
ROUNDS = 5
KERNELS = [
    "kernel_mul_mv_q4_K_f32",
    "kernel_mul_mm_q4_K_f32",
    "kernel_flash_attn_ext_vec_q8_0_dk128_dv128",
    "kernel_flash_attn_ext_f16_dk128_dv128",
]


def joined_text() -> str:
    """Every kernel in one file, as older versions of ggml have them."""
    shared_first = sorted(files(), key=lambda path: "common" not in path.name)
    text = "".join(path.read_text() for path in shared_first)
    return '#include "dequantize.h"\n' + re.sub(r'#include "\w+\.metal"', "", text)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_for(program: Path, path: Path, kernel: Instance, target: str) -> float:
    command = [program, "translate", path, "--kernel", kernel.name, "--target", target]
    command += ["--math", kernel.source.math, "-I", folder()]
    command += [f"-D{name}={value}" for name, value in kernel.source.defines]
    command += [f"--constant={name}={int(value)}" for name, value in kernel.constants]
    samples = []
    for _ in range(ROUNDS):
        start = children_seconds()
        text = subprocess.check_output(command, text=True)
        samples.append(children_seconds() - start)
        if kernel.template not in text:
            sys.exit(f"The translation of {kernel.name} lacks {kernel.template}.")
    return statistics.median(samples)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default="build/bin/metalloid")
    program = parser.parse_args().program
    print("| Kernel | Its file, CPU | CUDA | All files as one, CPU | CUDA |")
    print("|---|---|---|---|---|")
    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        whole = Path(scratch) / "whole.metal"
        whole.write_text(joined_text())
        for name in KERNELS:
            kernel = instances_by_name()[name]
            times = [
                seconds_for(program, Path(path), kernel, target)
                for path in (kernel.source.code, whole)
                for target in ("cpu", "cuda")
            ]
            worst = max(worst, *times)
            cells = " | ".join(f"{1e3 * each:.0f} ms" for each in times)
            print(f"| `{name.removeprefix('kernel_')}` | {cells} |", flush=True)
    print(f"The longest took {worst:.3f} s; the target is {TARGET_SECONDS} s.")
    return 0 if worst < TARGET_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
