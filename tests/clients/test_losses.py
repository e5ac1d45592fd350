"""mlx-lm's distillation losses and their gradients."""

import pytest

from .harness import check, client, mx, normal, uniform


def logits_that_hide_the_race(rows, vocabulary):
    """Logits on which the kernels' missing barrier cannot change the result.

    A SIMD group may overwrite its maximum in threadgroup memory with its sum
    before the others have read it (mlx-lm#1700). Here the 128 logits of each
    group hold the row's maximum, and no sum is as large.
    """
    logits = mx.minimum(normal(rows, vocabulary) + 20, 24)
    return mx.where(mx.arange(vocabulary) % 128 == 0, 24, logits)


@pytest.mark.parametrize("name", ["kl_div_loss", "js_div_loss"])
def test_loss_and_gradient(name):
    loss = getattr(client("mlx_lm.tuner.losses"), name)
    # One whole block of 4,096 logits and part of another.
    q, p = (logits_that_hide_the_race(3, 4400) for _ in "qp")
    cotangent = uniform(3, low=0.5)
    # The kernels subtract numbers near 30 to get losses near 0.1.
    check(
        lambda: mx.vjp(lambda q: loss(q, p), [q], [cotangent]),
        launches=2,
        tolerance=2e-4,
    )
