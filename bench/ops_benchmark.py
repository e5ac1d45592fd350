"""Times metalloid.ops beside PyTorch, eager and compiled, and the copy rate.

python bench/ops_benchmark.py --device cuda --results results.json
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import metalloid as ml
import torch
import torch.nn.functional as F
from ops_reference import EPS, Problem, worst_errors
from ops_report import report
from torch import Tensor

FORWARD: dict[str, Callable[..., Tensor]] = {
    "softmax": lambda x: torch.softmax(x, -1),
    "logsumexp": lambda x: torch.logsumexp(x, -1),
    "rms_norm": lambda x, w: F.rms_norm(x, w.shape, w, EPS),
    "layer_norm": lambda x, w, b: F.layer_norm(x, w.shape, w, b, EPS),
    "cross_entropy": lambda x, t: F.cross_entropy(x, t, reduction="none"),
    "column_sum": lambda x: x.sum(0),
}
OPERATIONS = [*FORWARD, "rms_norm_vjp", "layer_norm_vjp"]


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    dtype: str = "bfloat16"
    #: Whether it is one of those that the targets are set on.
    is_main: bool = True

    def problem(self, device: str) -> Problem:
        return Problem(self.rows, self.columns, getattr(torch, self.dtype), device)


def shapes_for(device: str) -> list[Shape]:
    """1 GiB each on a GPU, and 128 MiB on the CPU."""
    if device == "cpu":
        return [
            Shape(2**18, 128, "float32"),
            Shape(2**13, 4096, "float32"),
            Shape(2**8, 131072, "float32"),
            Shape(2**23, 4, "float32", False),
            Shape(2**14, 4096, is_main=False),
        ]
    size = 2**29
    return [
        Shape(size // 4 + 1000, 4),
        Shape(size // 128, 128),
        Shape(size // 4096, 4096),
        Shape(size // 131072, 131072),
        Shape(16, size // 16),
        Shape(size // 8192, 4096, "float32", False),
        Shape(size // 1024, 1023, is_main=False),
        Shape(size // 50257, 50257, is_main=False),
    ]


def wait(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize()


def seconds_of(call: Callable[[], object], device: str) -> float:
    """The median of three batches of calls, each of about 20 ms."""

    def batch(count: int) -> float:
        wait(device)
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait(device)
        return (time.perf_counter() - start) / count

    call()
    first = batch(1)
    if first > 0.2:
        return first
    return statistics.median(batch(int(0.02 / first) + 1) for _ in range(3))


def copy_rate(device: str) -> float:
    source = torch.rand(2**24 if device == "cpu" else 2**28, device=device)
    target = torch.empty_like(source)
    return 2 * source.nbytes / seconds_of(lambda: target.copy_(source), device)


def bytes_moved(problem: Problem, name: str) -> int:
    """Each input read once, and each output written once."""
    results = sum(torch.Size(shape).numel() for shape in problem.result_shapes(name))
    return sum(x.nbytes for x in problem.inputs(name)) + results * problem.x.itemsize


def torch_call(problem: Problem, name: str, compiled: bool) -> Callable[[], object]:
    """For a gradient, the backward pass alone."""
    forward_name = name.removesuffix("_vjp")
    function, inputs = FORWARD[forward_name], problem.inputs(forward_name)
    if compiled:
        torch.compiler.reset()
        function = torch.compile(function, dynamic=False)
    if name == forward_name:
        return lambda: function(*inputs)
    leaves = [x.detach().requires_grad_() for x in inputs]
    y = function(*leaves)
    return lambda: torch.autograd.grad(y, leaves, problem.dy, retain_graph=True)


def configure_compiler() -> None:
    import torch._functorch.config
    import torch._inductor.config

    torch._functorch.config.donated_buffer = False
    torch._inductor.config.compile_threads = 1
    # What was tuned while other processes shared the device must not be kept.
    torch._inductor.config.autotune_local_cache = False


def cells_of(options: argparse.Namespace) -> list[tuple[Shape, str]]:
    shapes = shapes_for(options.device)
    if not set(options.shapes or ()) <= set(range(len(shapes))):
        sys.exit(f"--shapes takes indices from 0 to {len(shapes) - 1} here.")
    chosen = [shapes[index] for index in options.shapes or range(len(shapes))]
    return [(shape, name) for shape in chosen for name in options.operations]


def fill_caches(options: argparse.Namespace) -> None:
    for shape, name in cells_of(options)[options.worker :: options.workers]:
        problem = shape.problem(options.device)
        problem.run(name)
        torch_call(problem, name, compiled=True)()
        del problem
        torch.cuda.empty_cache()


def fill_caches_in_parallel(count: int) -> None:
    command = [sys.executable, *sys.argv, "--worker"]
    for worker in [subprocess.Popen([*command, str(i)]) for i in range(count)]:
        worker.wait()


def is_right(problem: Problem, name: str) -> bool:
    errors = worst_errors(problem, name)
    if all(error <= 1 for error in errors):
        return True
    print(f"WRONG: {name} of {tuple(problem.x.shape)}: {errors}", flush=True)
    return False


def measure(problem: Problem, name: str, compiled: bool) -> dict[str, Any]:
    device = problem.device
    seconds = {"metalloid": seconds_of(lambda: problem.run(name), device)}
    for peer in ("eager", "compiled") if compiled else ("eager",):
        try:
            call = torch_call(problem, name, peer != "eager")
            seconds[peer] = seconds_of(call, device)
        except RuntimeError as error:
            print(f"PyTorch ({peer}) failed at {name}: {error!s:.300}", flush=True)
    return {"operation": name, "bytes": bytes_moved(problem, name), "seconds": seconds}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    default = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=default)
    parser.add_argument("--shapes", type=int, nargs="+", help="indices; default: all")
    parser.add_argument(
        "--operations", nargs="+", choices=OPERATIONS, default=OPERATIONS
    )
    parser.add_argument("--eager-only", action="store_true", help="no torch.compile")
    parser.add_argument("--results", type=Path, help="a JSON file to write")
    parser.add_argument(
        "--workers",
        type=int,
        default=min(os.cpu_count() or 1, 12),
        help="processes that compile first; each takes up to 6 GB of the device",
    )
    parser.add_argument("--worker", type=int, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if not options.eager_only:
        if options.worker is None:
            fill_caches_in_parallel(options.workers)
        configure_compiler()
    if options.worker is not None:
        fill_caches(options)
        return
    cells: list[dict[str, Any]] = []
    results = {
        "hardware": ml.Device(options.device).description,
        "torch": torch.__version__,
        "copy_bytes_per_second": max(copy_rate(options.device) for _ in range(3)),
        "cells": cells,
    }
    problems: dict[Shape, Problem] = {}
    for shape, name in cells_of(options):
        if shape not in problems:
            problems = {shape: shape.problem(options.device)}
        if not is_right(problems[shape], name):
            continue
        cells.append(
            vars(shape) | measure(problems[shape], name, not options.eager_only)
        )
        if options.results:
            options.results.write_text(json.dumps(results) + "\n")
    print(report(results))
    if len(cells) != len(cells_of(options)):
        sys.exit("Wrong results were not timed.")


if __name__ == "__main__":
    main()
