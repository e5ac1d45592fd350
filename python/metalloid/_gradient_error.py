"""The error for a gradient through a kernel."""

from typing import NoReturn

from .errors import Error


class GradientError(Error, ValueError, NotImplementedError):
    """A gradient was asked of a kernel, which has none of its own."""


def refuse_gradient(subject: str, remedy: str) -> NoReturn:
    raise GradientError(
        f"{subject} has no gradient of its own. Give it one with {remedy}, or stop "
        "the gradient at its inputs."
    )
