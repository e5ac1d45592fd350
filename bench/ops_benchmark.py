"""Times metalloid.ops beside PyTorch, eager and compiled, and the copy rate.

python bench/ops_benchmark.py --device cuda --results results.json

Each worker process compiles and verifies its share of the cells, while the
others do. Then they time them, one process at a time. The exit status is 1 if a
result is wrong.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import sys
import time
import types
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import metalloid as ml
import torch
import torch.nn.functional as F
from ops_reference import EPS, Problem, worst_errors
from ops_report import report
from ops_shapes import Shape, fixed_shapes, model_shapes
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


Cell = tuple[Shape, str]
Function = Callable[..., Tensor]

#: What a worker shares with the others: a lock on the device, and a barrier.
shared = types.SimpleNamespace()


def problem_of(shape: Shape, device: str) -> Problem:
    return Problem(shape.rows, shape.columns, getattr(torch, shape.dtype), device)


def wait(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize()


def seconds_of(call: Callable[[], object], device: str, each: float = 0.02) -> float:
    """The median of three batches of calls, of about `each` seconds."""

    def batch(count: int) -> float:
        wait(device)
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait(device)
        return (time.perf_counter() - start) / count

    call()
    first = batch(1)
    if first > 10 * each:
        return first
    return statistics.median(batch(int(each / first) + 1) for _ in range(3))


def copy_rate(device: str) -> float:
    source = torch.rand(2**24 if device == "cpu" else 2**28, device=device)
    target = torch.empty_like(source)
    return 2 * source.nbytes / seconds_of(lambda: target.copy_(source), device)


def bytes_moved(problem: Problem, name: str) -> int:
    """Each input read once, and each output written once."""
    results = sum(torch.Size(shape).numel() for shape in problem.result_shapes(name))
    return sum(x.nbytes for x in problem.inputs(name)) + results * problem.x.itemsize


def torch_call(problem: Problem, name: str, function: Function) -> Callable[[], object]:
    """For a gradient, the backward pass alone."""
    forward_name = name.removesuffix("_vjp")
    inputs = problem.inputs(forward_name)
    if name == forward_name:
        return lambda: function(*inputs)
    leaves = [x.detach().requires_grad_() for x in inputs]
    y = function(*leaves)
    return lambda: torch.autograd.grad(y, leaves, problem.dy, retain_graph=True)


def compiled(function: Function) -> Function:
    # With code of its own, it need not be told from other cells' at each call.
    copy = types.FunctionType(function.__code__.replace(), function.__globals__)
    result: Function = torch.compile(copy, dynamic=False)
    return result


def configure_compiler() -> None:
    import torch._functorch.config
    import torch._inductor.config
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    torch._functorch.config.donated_buffer = False
    torch._inductor.config.compile_threads = 1
    torch._inductor.config.autotune_local_cache = False
    tune = CachingAutotuner.benchmark_all_configs

    def tune_alone(*arguments: Any, **keywords: Any) -> Any:
        with shared.device_lock:
            return tune(*arguments, **keywords)

    CachingAutotuner.benchmark_all_configs = tune_alone  # type: ignore[method-assign]


def is_right(problem: Problem, name: str) -> bool:
    errors = worst_errors(problem, name)
    if all(error <= 1 for error in errors):
        return True
    print(f"WRONG: {name} of {tuple(problem.x.shape)}: {errors}", flush=True)
    return False


def prepare(cell: Cell, options: argparse.Namespace) -> dict[str, Function] | None:
    """PyTorch's functions for the cell, or None if our result is wrong."""
    shape, name = cell
    problem = problem_of(shape, options.device)
    with shared.device_lock:
        problem.inputs(name)
        wait(options.device)
    problem.run(name)
    with shared.device_lock:
        if not is_right(problem, name):
            return None
        torch.cuda.empty_cache()
    peers = {"eager": FORWARD[name.removesuffix("_vjp")]}
    if not options.eager_only:
        peers["compiled"] = compiled(peers["eager"])
        torch_call(problem, name, peers["compiled"])()
    return peers


def measure(cell: Cell, peers: dict[str, Function], device: str) -> dict[str, Any]:
    shape, name = cell
    problem = problem_of(shape, device)
    each = 0.02 if device == "cpu" else 0.006
    seconds = {"metalloid": seconds_of(lambda: problem.run(name), device, each)}
    for peer, function in peers.items():
        seconds[peer] = seconds_of(torch_call(problem, name, function), device, each)
    size = bytes_moved(problem, name)
    return vars(shape) | {"operation": name, "bytes": size, "seconds": seconds}


def join_workers(device_lock: Any, barrier: Any) -> None:
    shared.device_lock, shared.barrier = device_lock, barrier


def work(cells: list[Cell], options: argparse.Namespace) -> dict[Cell, dict[str, Any]]:
    ready = {}
    try:
        if not options.eager_only:
            configure_compiler()
        for cell in cells:
            ready[cell] = prepare(cell, options)
            torch.cuda.empty_cache()
    finally:
        shared.barrier.wait()
    with shared.device_lock:
        results = {
            cell: measure(cell, peers, options.device)
            for cell, peers in ready.items()
            if peers is not None
        }
        torch.cuda.empty_cache()
    return results


def cells_of(options: argparse.Namespace) -> list[Cell]:
    shapes = fixed_shapes(options.device)
    if options.device != "cpu":
        shapes += model_shapes(options.seed)
    if not set(options.shapes or ()) <= set(range(len(shapes))):
        sys.exit(f"--shapes takes indices from 0 to {len(shapes) - 1} here.")
    chosen = [shapes[index] for index in options.shapes or range(len(shapes))]
    return [(shape, name) for shape in chosen for name in options.operations]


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
    parser.add_argument("--seed", type=int, default=0, help="for the models' shapes")
    parser.add_argument(
        "--workers",
        type=int,
        default=min(os.cpu_count() or 1, 13),
        help="processes on a GPU; each takes up to 6 GB of it",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    cells = cells_of(options)
    count = 1 if options.device == "cpu" else min(options.workers, len(cells))
    context = multiprocessing.get_context("spawn")
    common = context.RLock(), context.Barrier(count)
    with ProcessPoolExecutor(count, context, join_workers, common) as pool:
        shares = [pool.submit(work, cells[i::count], options) for i in range(count)]
        timed = {cell: row for share in shares for cell, row in share.result().items()}
        rate = max(copy_rate(options.device) for _ in range(3))
    results = {
        "hardware": ml.Device(options.device).description,
        "torch": torch.__version__,
        "copy_bytes_per_second": rate,
        "cells": [timed[cell] for cell in cells if cell in timed],
    }
    if options.results:
        options.results.write_text(json.dumps(results) + "\n")
    print(report(results))
    if len(timed) != len(cells):
        sys.exit("Wrong results were not timed.")


if __name__ == "__main__":
    main()
