"""What the mps device adds to a plain PyTorch operation, on small tensors.

Each operation is timed on the real device with nothing installed, on that
device with mps installed, and on mps. The three take turns, and the best round
of each counts.
"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import metalloid as ml
import torch

ROUNDS = 9
CALLS = 500
MOST_ON_MPS_MICROSECONDS = 10
MOST_ELSEWHERE_MICROSECONDS = 1

OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "a + b": lambda a, b: a + b,
    "a.mul_(1)": lambda a, b: a.mul_(1),
    "a @ b": lambda a, b: a @ b,
    "a.sum()": lambda a, b: a.sum(),
    "a.softmax(1)": lambda a, b: a.softmax(1),
    "a.view(-1)": lambda a, b: a.view(-1),
    "a[1]": lambda a, b: a[1],
    "a.clone()": lambda a, b: a.clone(),
    "a.half()": lambda a, b: a.half(),
    "cat([a, b])": lambda a, b: torch.cat([a, b]),
    "zeros_like(a)": lambda a, b: torch.zeros_like(a),
}


def microseconds(operation: Any, a: Any, b: Any) -> float:
    operation(a, b).cpu()
    start = time.perf_counter()
    for _ in range(CALLS):
        result = operation(a, b)
    result.cpu()
    return (time.perf_counter() - start) / CALLS * 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", default="cuda" if torch.cuda.is_available() else "cpu"
    )
    device = parser.parse_args().device
    real = torch.randn(2, 4, 4, device=device).unbind()
    best = {name: [float("inf")] * 3 for name in OPERATIONS}

    def measure(column: int, a: Any, b: Any) -> None:
        for name, operation in OPERATIONS.items():
            result = operation(a, b)
            assert result.device == a.device
            assert torch.equal(result.to(device), operation(*real)), name
            best[name][column] = min(best[name][column], microseconds(operation, a, b))

    for _ in range(ROUNDS):
        measure(0, *real)
        ml.torch.install(device)
        measure(1, *real)
        measure(2, *(each.to("mps") for each in real))
        ml.torch.uninstall()

    print(f"PyTorch {torch.__version__} on {ml.Device(device).description}, in µs")
    print(f"{'Operation':<16}{'Alone':>8}{'Added there':>13}{'Added on mps':>14}")
    added = [(there - alone, mps - alone) for alone, there, mps in best.values()]
    for name, (there, mps) in zip(best, added, strict=True):
        print(f"{name:<16}{best[name][0]:8.2f}{there:13.2f}{mps:14.2f}")
    there, mps = map(max, zip(*added, strict=True))
    print(
        f"{'most':<24}{there:13.2f}{mps:14.2f} (targets: "
        f"{MOST_ELSEWHERE_MICROSECONDS} and {MOST_ON_MPS_MICROSECONDS})"
    )
    return int(there > MOST_ELSEWHERE_MICROSECONDS or mps > MOST_ON_MPS_MICROSECONDS)


if __name__ == "__main__":
    sys.exit(main())
