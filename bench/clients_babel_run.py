"""A whole run of BabelViscoFDTD's py-metal-compute back end, beside its CUDA one.

A run is all that a back end does: it compiles, allocates, copies in, steps and
copies out. Each problem's numbers are part of the kernels' text, so a first run
compiles anew, and a repeat finds the caches full. It needs CuPy and SciPy.
"""

import argparse
import contextlib
import io
import os
import statistics
import sys
import tempfile
import time
from typing import Any

import metalloid as ml
from clients_babel import babel, largest_error, make_problem

REPEATS = 3


def run_cuda(problem: dict[str, Any]) -> Any:
    module = babel("StaggeredFDTD_3D_With_Relaxation_CUDA")
    return module.StaggeredFDTD_3D_CUDA(dict(problem))


def run_metal(problem: dict[str, Any]) -> Any:
    module = babel("StaggeredFDTD_3D_With_Relaxation_METAL")

    class Solver(module.StaggeredFDTD_3D_With_Relaxation_METAL_MetalCompute):
        def _IndexManip(self) -> None:
            """Each offset as two words. Its own needs NumPy 2.3 or older."""
            self.index_mex, self.index_uint = (
                self.ctx.buffer(table[:, 0].astype("<u8"))
                for table in (self.HOST_INDEX_MEX, self.HOST_INDEX_UINT)
            )

    return Solver(dict(problem)).Results


def seconds(run: Any, problem: dict[str, Any]) -> float:
    start = time.perf_counter()
    run(problem)
    return time.perf_counter() - start


def compare(size: int, steps: int) -> int:
    with contextlib.redirect_stdout(io.StringIO()):
        # A short run, in which no wave reaches the CUDA kernels' race.
        short = make_problem(96)
        error = largest_error(run_metal(short), run_cuda(short))
    print(f"The results differ by {error:.1e}")
    if not error <= 1e-4:
        sys.exit("That is over 1e-4.")
    with contextlib.redirect_stdout(io.StringIO()):
        problem = make_problem(size, steps, steps_per_sample=20)
        first, *repeats = (
            [seconds(run, problem) for run in (run_metal, run_cuda)]
            for _ in range(1 + REPEATS)
        )
    repeat = [statistics.median(each) for each in zip(*repeats, strict=True)]
    print(f"{size}^3 cells, {steps} steps, on {ml.Device('cuda').description}")
    print(f"{'Run':<8}{'Metal, s':>10}{'CUDA, s':>10}{'Our speed':>11}")
    for name, (ours, peer) in {"first": first, "repeat": repeat}.items():
        print(f"{name:<8}{ours:10.2f}{peer:10.2f}{peer / ours:11.2f} (target: 1)")
    return int(first[0] > first[1] or repeat[0] > repeat[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=192, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=500, help="default: %(default)s")
    options = parser.parse_args()
    if options.size < 80 or options.steps < 20:
        parser.error("--size must be at least 80, and --steps at least 20")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("METALLOID_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"):
            os.environ[name] = os.path.join(folder, name)
        os.environ["METALLOID_DEVICE"] = "cuda"
        ml.metalcompute.install()
        return compare(options.size, options.steps)


if __name__ == "__main__":
    sys.exit(main())
