"""Softmax, logsumexp and cross entropy, each over the last axis."""

import numpy as np

from .cases import Case, ceil_div
from .headers import kernel
from .types import BFLOAT, FLOAT, HALF, epsilon, wide

ROWS = 5


def logsumexp(x):
    return np.logaddexp.reduce(wide(x), -1, keepdims=True)


def check_rounded(run, actual, expected):
    underflow = 2.0**-25 if actual.dtype == HALF else 0
    run.check(actual, expected, epsilon(actual.dtype) / 2 + 1e-5, underflow)


def check_rows(run, instance, size):
    x = run.normal((ROWS, size), instance.arguments[0], 3)
    is_softmax = instance.function.startswith("softmax")
    expected = np.exp(wide(x) - logsumexp(x)) if is_softmax else logsumexp(x)
    out = run.output(expected.shape, x.dtype)
    group_size = min(1024, 32 * ceil_div(size, 4 * 32))
    run.launch(instance, x, out, size, groups=ROWS, group_size=group_size)
    check_rounded(run, out, expected)


def check_cross_entropy(run, forward, backward):
    size, grid = 1237, {"groups": ROWS, "group_size": 96}
    x = run.normal((ROWS, size), forward.arguments[0], 3)
    targets = run.rng.integers(-size, size, ROWS, np.int32)
    is_target = np.eye(size)[targets]
    loss = run.output(ROWS)
    run.launch(forward, x, targets, loss, size, **grid)
    check_rounded(run, loss, ((logsumexp(x) - wide(x)) * is_target).sum(1))

    weights, gradient = run.normal((ROWS, 1)), run.output(x.shape, x.dtype)
    run.launch(backward, x, targets, loss, weights, gradient, size, **grid)
    softmax = np.exp(wide(x) - logsumexp(x))
    check_rounded(run, gradient, weights * (softmax - is_target))


def families():
    return {
        "softmax": [
            Case(check_rows, kernel("softmax.h:softmax_single_row", HALF, FLOAT), 333),
            Case(check_rows, kernel("softmax.h:softmax_looped", FLOAT), 9001),
        ],
        "logsumexp": [
            Case(check_rows, kernel("logsumexp.h:logsumexp", BFLOAT), 333),
            Case(check_rows, kernel("logsumexp.h:logsumexp_looped", FLOAT), 9001),
        ],
        "cross_entropy": [
            Case(
                check_cross_entropy,
                kernel("cross_entropy.h:cross_entropy", BFLOAT),
                kernel("cross_entropy.h:cross_entropy_vjp", BFLOAT),
            )
        ],
    }
