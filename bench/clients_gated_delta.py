"""Times mlx-lm's gated-delta kernel on PyTorch tensors against eager PyTorch.

The kernel and its launch come from the installed mlx-lm, unmodified. MLX itself
is not needed. Both results are compared with float64 before they are timed.
"""

from __future__ import annotations

import argparse
import functools
import runpy
import statistics
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import metalloid as ml
import torch

Outputs = tuple[torch.Tensor, torch.Tensor]
Recurrence = Callable[..., Outputs]

# A linear-attention layer of Qwen3-Next-80B-A3B.
KEY_HEADS, VALUE_HEADS, FEATURES = 16, 32, 128


def deferred_kernel(**definition: Any) -> Callable[..., Any]:
    """Made at its first call, when Metalloid cannot take the stand-in for MLX."""
    kernel = functools.cache(functools.partial(ml.metal_kernel, **definition))
    return lambda **arguments: kernel()(**arguments)


def load_kernels() -> dict[str, Recurrence]:
    """Runs mlx-lm's module over a stand-in for the little of MLX that it uses."""
    package = find_spec("mlx_lm")
    if package is None or package.origin is None:
        sys.exit("mlx-lm is not installed. Run: pip install --no-deps mlx-lm==0.32.2")
    core = SimpleNamespace(
        array=torch.Tensor,
        float32=torch.float32,
        compile=lambda function, **_: function,
        metal=SimpleNamespace(is_available=lambda: True),
        fast=SimpleNamespace(metal_kernel=deferred_kernel),
    )
    mlx = SimpleNamespace(core=core, nn=SimpleNamespace())
    path = Path(package.origin).parent / "models" / "gated_delta.py"
    with patch.dict(sys.modules, {"mlx": mlx, "mlx.core": core, "mlx.nn": mlx.nn}):
        module = runpy.run_path(str(path))
    return {
        "mlx-lm's kernel": module["gated_delta_kernel"],
        "mlx-lm's general kernel": module["gated_delta_kernel_unpacked"],
    }


def eager(*inputs: torch.Tensor) -> Outputs:
    """The same recurrence, a token at a time, in the type of the state."""
    q, k, v, decay, beta, state = (x.to(inputs[-1].dtype) for x in inputs)
    q, k = (x.repeat_interleave(VALUE_HEADS // KEY_HEADS, dim=2) for x in (q, k))
    q, k, v = q[..., None], k[..., None], v[..., None]
    decay, beta = decay[..., None, None], beta[..., None, None]
    outputs = []
    for t in range(q.shape[1]):
        state = state * decay[:, t]
        correction = (v[:, t] - state @ k[:, t]) * beta[:, t]
        state = torch.addcmul(state, correction, k[:, t].mT)
        outputs.append(state @ q[:, t])
    return torch.stack(outputs, dim=1)[..., 0].to(inputs[0].dtype), state


def make_inputs(tokens: int, device: str) -> list[torch.Tensor]:
    torch.manual_seed(0)
    q, k = torch.nn.functional.normalize(
        torch.randn(2, 1, tokens, KEY_HEADS, FEATURES), dim=-1
    )
    v = torch.randn(1, tokens, VALUE_HEADS, FEATURES)
    decay, beta = torch.rand(2, 1, tokens, VALUE_HEADS)
    state = torch.randn(1, VALUE_HEADS, FEATURES, FEATURES)
    activations = [x.bfloat16() for x in (q, k, v)]
    return [x.to(device) for x in (*activations, 0.9 + 0.1 * decay, beta, state)]


def verify(results: Outputs, exact: Outputs) -> None:
    for result, expected in zip(results, exact, strict=True):
        rounding = torch.finfo(result.dtype).eps
        torch.testing.assert_close(result.double(), expected, rtol=rounding, atol=1e-5)


def median_seconds(run: Recurrence, inputs: list[torch.Tensor], repeats: int) -> float:
    def now() -> float:
        if inputs[0].is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter()

    def once() -> float:
        start = now()
        run(*inputs)
        return now() - start

    return statistics.median(once() for _ in range(repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", default=best)
    parser.add_argument("--tokens", type=int, default=2048)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()

    inputs = make_inputs(options.tokens, options.device)
    exact = eager(*(x.double() for x in inputs))
    name = torch.cuda.get_device_name(options.device) if inputs[0].is_cuda else "CPU"
    print(f"Gated delta, {options.tokens} tokens, on {name}")
    baseline = None
    for label, run in {"eager PyTorch": eager, **load_kernels()}.items():
        verify(run(*inputs), exact)
        seconds = median_seconds(run, inputs, options.repeats)
        baseline = baseline or seconds
        print(f"{label:24} {seconds * 1e3:10.3f} ms {baseline / seconds:8.1f}x")


if __name__ == "__main__":
    main()
