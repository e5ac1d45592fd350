"""The compiler's processor time on ggml's Metal sources.

Each sample is a `metalloid translate` with the cache off, whose log gives the
time to read the source, to lower one kernel, and to generate its PTX.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.conformance.ggml_library.kernels import files, instances_by_name
from tests.conformance.ggml_library.sources import folder
from tests.conformance.instance import Instance

ROUNDS = 3
STAGES = ("read", "lowered", "generated")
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


def milliseconds_for(program: Path, path: Path, kernel: Instance) -> list[float]:
    command = [program, "translate", path, "--kernel", kernel.name, "--target", "cuda"]
    command += ["--math", kernel.source.math, "-I", folder()]
    command += [f"-D{name}={value}" for name, value in kernel.source.defines]
    command += [f"--constant={name}={int(value)}" for name, value in kernel.constants]
    settings = {**os.environ, "METALLOID_CACHE": "0", "METALLOID_LOG": "1"}
    samples: dict[str, list[float]] = {stage: [] for stage in STAGES}
    for _ in range(ROUNDS):
        done = subprocess.run(command, env=settings, capture_output=True, text=True)
        if "st.global" not in done.stdout:
            sys.exit(f"The PTX of {kernel.name} has no store.\n{done.stderr}")
        for stage, time in re.findall(r": (\w+) .* in (\S+) ms of", done.stderr):
            samples[stage].append(float(time))
    return [statistics.median(samples[stage]) for stage in STAGES]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default="build/bin/metalloid")
    program = parser.parse_args().program
    print("| Kernel | Source | Reading | Lowering | Generating |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        whole = Path(scratch) / "whole.metal"
        whole.write_text(joined_text())
        for name in KERNELS:
            kernel = instances_by_name()[name]
            for path in (Path(kernel.source.code), whole):
                times = milliseconds_for(program, path, kernel)
                cells = " | ".join(f"{each:.0f} ms" for each in times)
                print(f"| `{name}` | {path.name} | {cells} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
