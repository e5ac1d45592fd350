"""Times the checker beside `oclgrind --data-races --uninitialized`.

Needs Debian's oclgrind package. Both tools check the same launch, in turns, and
each keeps its best round. Times are processor time, less that of a launch of one
group, so neither tool's compiler or start-up counts. Exits with status 1 if a
target is missed.
"""

import math
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import metalloid as ml
import numpy as np

KERNELS = Path(__file__).with_name("check")
LEAST_SPEEDUP = 200
ROUNDS = 3
MOST_MEMORY_RATIO = 10


@dataclass(frozen=True)
class Workload:
    name: str
    threads: tuple[int, int, int]
    group_size: tuple[int, int, int]
    # A grid whose buffers outweigh the checker's fixed memory.
    large_threads: tuple[int, int, int]
    threads_per_output: int
    # Each output, for inputs of 1 and a grid this wide.
    result: Callable[[int], int]


WORKLOADS = [
    Workload("saxpy", (2**19, 1, 1), (256, 1, 1), (2**22, 1, 1), 1, lambda n: 3),
    Workload("tree_sum", (2**17, 1, 1), (256, 1, 1), (2**22, 1, 1), 256, lambda n: 256),
    Workload("square", (128, 128, 1), (16, 16, 1), (384, 384, 1), 1, lambda n: n),
]


def seconds_of(work: Callable[[], object]) -> float:
    def now() -> float:
        whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        return sum(sum(resource.getrusage(who)[:2]) for who in whose)

    start = now()
    work()
    return now() - start


def arrays_for(load: Workload, threads: tuple[int, ...]) -> tuple[Any, Any]:
    count = math.prod(threads)
    return np.ones(count, "f4"), np.ones(count // load.threads_per_output, "f4")


def kernel_for(load: Workload) -> ml.Kernel:
    return ml.load(KERNELS / "kernels.metal", device="cpu")[load.name]


def our_seconds(load: Workload, threads: tuple[int, int, int]) -> float:
    kernel, (x, y) = kernel_for(load), arrays_for(load, threads)
    grid: dict[str, Any] = {"threads": threads, "group_size": load.group_size}
    report = kernel.check(x, y, **grid)
    kernel(x, y, **grid)
    if report.findings or report.notes or (y != load.result(threads[0])).any():
        sys.exit(f"{load.name} went wrong here:\n{report}")
    return min(seconds_of(lambda: kernel.check(x, y, **grid)) for _ in range(3))


def oclgrind_seconds(load: Workload, threads: tuple[int, int, int]) -> float:
    x, y = arrays_for(load, threads)
    command = ["oclgrind-kernel", "--data-races", "--uninitialized"]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(KERNELS / "kernels.cl", folder)

        def run(dump: str) -> str:
            Path(folder, "launch.sim").write_text(
                f"kernels.cl\n{load.name}\n"
                f"{' '.join(map(str, threads))}\n"
                f"{' '.join(map(str, load.group_size))}\n"
                f"<size={x.nbytes} fill=1>\n<size={y.nbytes} fill=1{dump}>\n"
            )
            done = subprocess.run(
                [*command, "--num-threads", "1", "launch.sim"],
                cwd=folder,
                capture_output=True,
                text=True,
                check=True,
            )
            return done.stdout + done.stderr

        # Printing the output takes time, so only the small launch does it.
        is_small = threads == load.group_size
        said: list[str] = []
        seconds = seconds_of(lambda: said.append(run("")))
        right = f"] = {load.result(threads[0])}\n"
        if said[0].strip() or (is_small and run(" dump").count(right) != y.size):
            sys.exit(f"{load.name} went wrong in oclgrind:\n{said[0][:2000]}")
    return seconds


def print_memory_ratio(load: Workload) -> None:
    """Needs a process whose only children are the checker's."""
    kernel, (x, y) = kernel_for(load), arrays_for(load, load.large_threads)
    peaks = []
    for threads in (load.group_size, load.large_threads):
        if kernel.check(x, y, threads=threads, group_size=load.group_size).sampled:
            sys.exit(f"{load.name} was sampled.")
        peaks.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
    # The child's copy of the output replaces pages that were counted already.
    print((peaks[1] - peaks[0] + y.nbytes) / (x.nbytes + y.nbytes))


def main() -> int:
    if len(sys.argv) == 2:
        print_memory_ratio(next(w for w in WORKLOADS if w.name == sys.argv[1]))
        return 0
    if shutil.which("oclgrind-kernel") is None:
        sys.exit("oclgrind is not installed: apt install oclgrind")
    print("kernel      threads  oclgrind s   ours s  speed-up  memory / buffers")
    has_missed = False
    for load in WORKLOADS:
        rounds = [
            [
                seconds(load, threads)
                for seconds in (our_seconds, oclgrind_seconds)
                for threads in (load.threads, load.group_size)
            ]
            for _ in range(ROUNDS)
        ]
        best = np.min(rounds, axis=0)
        ours, theirs = best[0] - best[1], best[2] - best[3]
        memory = float(subprocess.check_output([sys.executable, __file__, load.name]))
        print(
            f"{load.name:<9}{math.prod(load.threads):>10,}{theirs:>12.2f}{ours:>9.4f}"
            f"{theirs / ours:>10.0f}{memory:>18.1f}",
            flush=True,
        )
        has_missed |= theirs / ours < LEAST_SPEEDUP or memory > MOST_MEMORY_RATIO
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
