"""What the checks of all topics share."""

import numpy as np

from ..instance import Instance
from .types import BOOL, epsilon, is_integer, wide

# The error of a sum in float, as a share of the sum of its terms' magnitudes.
SUM_ERROR = 2e-6


class Case:
    """A call `check(run, *arguments)`. The kernels among the arguments are listed."""

    def __init__(self, check, *arguments):
        self.check, self.arguments = check, arguments
        self.kernels = [each for each in arguments if isinstance(each, Instance)]


def ceil_div(a, b):
    return -(-a // b)


def strides_of(array):
    return [stride // array.itemsize for stride in array.strides]


def uniform(run, shape, dtype, low=-4, high=4):
    if dtype == BOOL:
        return run.rng.random(shape) < 0.5
    if is_integer(dtype):
        return run.rng.integers(max(low, np.iinfo(dtype).min), high, shape, dtype)
    values = run.rng.uniform(low, high, shape)
    if dtype.kind == "c":
        values = values + 1j * run.rng.uniform(low, high, shape)
    return values.astype(dtype)


def launch_by_name(run, kernel, values, **grid):
    """Gives the kernel those of the values that it has parameters for."""
    names = [parameter.name for parameter in run.kernel(kernel).parameters]
    run.launch(kernel, *(values[name] for name in names), **grid)


def check_sum(run, actual, expected, magnitude):
    """For sums that are made in float, and rounded once."""
    run.check(actual, expected, epsilon(actual.dtype) / 2, SUM_ERROR * magnitude + 1e-7)


def check_product(run, actual, a, b):
    a, b = wide(a), wide(b)
    check_sum(run, actual, (a @ b).reshape(actual.shape), (abs(a) @ abs(b)).max())
