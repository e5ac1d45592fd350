"""PyTorch's `c10/metal` headers, which its own and Inductor's kernels include.

`kernels.metal` calls their functions, and `operators.metal` instantiates their
kernel templates.
"""

from collections.abc import Callable

from ..run import Run
from . import cooperation, functions, operators
from .kernels import instances

__all__ = ["SAMPLE", "families", "instances"]

SAMPLE = ["complex_numbers", "welford", "strided_operators", "function__igamma"]


def families() -> dict[str, Callable[[Run], None]]:
    modules = (cooperation, functions, operators)
    return {each.__name__: each for module in modules for each in module.FAMILIES}
