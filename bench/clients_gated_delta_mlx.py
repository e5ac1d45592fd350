"""Times mlx-lm's gated-delta kernels on the CPU against its fallback in MLX.

The fallback is the recurrence in MLX's own operations, which mlx-lm runs where
it finds no Metal. Each result is compared with float64 before it is timed.
"""

import argparse
import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import metalloid.mlx
import mlx.core as mx
import numpy as np
import torch
from clients_gated_delta import Outputs, eager, make_inputs, median_seconds, verify


def to_mlx(tensor: torch.Tensor) -> mx.array:
    dtype = getattr(mx, str(tensor.dtype).removeprefix("torch."))
    return mx.array(tensor.float().numpy()).astype(dtype)


def to_torch(array: mx.array) -> torch.Tensor:
    dtype = getattr(torch, str(array.dtype).removeprefix("mlx.core."))
    return torch.from_numpy(np.array(array.astype(mx.float32))).to(dtype)


def evaluate(function: Callable[..., Any], arrays: list[mx.array], *_: Any) -> Any:
    results = function(*arrays)
    mx.eval(results)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    metalloid.mlx.install()
    module = importlib.import_module("mlx_lm.models.gated_delta")
    inputs = make_inputs(options.tokens, "cpu")
    exact: Outputs = eager(*(x.double() for x in inputs))
    arrays = [to_mlx(x) for x in inputs]
    print(f"Gated delta, {options.tokens} tokens, MLX {mx.__version__} on the CPU")
    times: list[float] = []
    for label, function in {
        "mlx-lm's fallback": module.gated_delta_ops,
        "mlx-lm's kernel": module.gated_delta_kernel,
        "mlx-lm's general kernel": module.gated_delta_kernel_unpacked,
    }.items():
        run = functools.partial(evaluate, function, arrays)
        y, state = run()
        verify((to_torch(y), to_torch(state)), exact)
        times.append(median_seconds(run, inputs, options.repeats))
        print(f"{label:24} {times[-1] * 1e3:10.1f} ms {times[0] / times[-1]:8.1f}x")
    return 0 if max(times[1:]) < times[0] else 1


if __name__ == "__main__":
    sys.exit(main())
