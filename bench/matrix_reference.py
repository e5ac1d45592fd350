"""Checks every element of a product, or of attention, against float64.

An error is given in units of what is allowed, so 1 or less is right. NaN is not.
"""

import torch
from torch import Tensor

#: The most elements of one float64 temporary.
CHUNK = 2**27


def random(*shape: int, dtype: torch.dtype, device: str) -> Tensor:
    return torch.empty(shape, dtype=dtype, device=device).uniform_(-1, 1)


def poisoned(*shape: int, like: Tensor) -> Tensor:
    return like.new_full(shape, torch.nan)


def _error(actual: Tensor, expected: Tensor, slack: Tensor) -> Tensor:
    """One rounding to the result's type is allowed, besides `slack`."""
    kind = torch.finfo(actual.dtype)
    allowed = expected.abs().mul_(kind.eps / 2).add_(slack).add_(kind.tiny * kind.eps)
    return (actual - expected).abs_().div_(allowed).max()


def product_error(y: Tensor, a: Tensor, b: Tensor) -> float:
    """For (batch, m, k) times (batch, k, n). It allows 1e-6 of the sum of the
    terms' sizes, which TF32 is far outside; 16-bit types get 1e-5,
    since tensor cores truncate their sums."""
    count = max(1, CHUNK // max(x[0].numel() for x in (y, a, b)))
    share = 1e-6 if y.dtype == torch.float32 else 1e-5
    errors = []
    for part, left, right in zip(*(x.split(count) for x in (y, a, b)), strict=True):
        left, right = left.double(), right.double()
        errors.append(_error(part, left @ right, left.abs() @ right.abs() * share))
    return torch.stack(errors).max().item()


def attention_error(
    y: Tensor, q: Tensor, k: Tensor, v: Tensor, seen: Tensor | None = None
) -> float:
    """`seen` is a boolean (queries, keys) that leaves each query a key. Each
    weight may be rounded to the arrays' type, in the sum and in its divisor."""
    shared = q.shape[1] // k.shape[1]
    # The queries that share a head of keys become one matrix.
    y, q = (x.reshape(-1, shared * x.shape[2], x.shape[3]) for x in (y, q))
    k, v = k.flatten(0, 1), v.flatten(0, 1)
    count = max(1, CHUNK // k.shape[1] // max(q.shape[1:]))
    share = max(torch.finfo(y.dtype).eps, 1e-5)
    errors = []
    for part, *inputs in zip(*(x.split(count) for x in (y, q, k, v)), strict=True):
        queries, keys, values = (x.double() for x in inputs)
        scores = queries / q.shape[2] ** 0.5 @ keys.mT
        if seen is not None:
            scores.masked_fill_(~seen.repeat(shared, 1), -torch.inf)
        weights = scores.softmax(-1)
        errors.append(_error(part, weights @ values, weights @ values.abs() * share))
    return torch.stack(errors).max().item()
