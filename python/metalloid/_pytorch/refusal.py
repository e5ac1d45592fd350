"""Makes a gradient through a kernel raise when it is asked for, and no sooner."""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd.function import _SingleLevelFunction

from .._gradient_error import refuse_gradient
from .state import define, is_transformed, needs_gradient


def refuse(subject: str, *_: Any) -> NoReturn:
    refuse_gradient(subject, "torch.autograd.Function")


# torch.compile traces the backward pass even for inference, so the error has to
# be a step of that graph.
_missing_gradient = define(
    "missing_gradient(str subject, Tensor dy, SymInt[] shape, ScalarType dtype) "
    "-> Tensor",
    refuse,
    lambda _, dy, shape, dtype: dy.new_empty(shape, dtype=dtype),
)


def note_inputs(context: Any, subject: str, inputs: Sequence[Any]) -> None:
    """Prepares the context of a Function for `missing_gradients`."""
    context.subject = subject
    context.forms = [(x.shape, x.dtype) if torch.is_tensor(x) else None for x in inputs]


def missing_gradients(context: Any, dy: torch.Tensor) -> list[torch.Tensor | None]:
    """One for each input that was noted, which are the Function's last."""
    if is_transformed():
        refuse(context.subject)
    are_needed = context.needs_input_grad[-len(context.forms) :]
    return [
        _missing_gradient(context.subject, dy, *form) if is_needed else None
        for form, is_needed in zip(context.forms, are_needed, strict=True)
    ]


class _Overwrite(_SingleLevelFunction):
    """The dispatcher brings a launch here once for each of torch.func's levels."""

    @staticmethod
    def forward(subject: str, written: torch.Tensor, *_: torch.Tensor) -> torch.Tensor:
        return written

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.mark_dirty(inputs[1])
        note_inputs(ctx, inputs[0], inputs[1:])
        ctx.leaves = _leaves_behind(inputs[1:]) or frozenset()

    @staticmethod
    def backward(ctx: Any, *dy: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return None, *missing_gradients(ctx, dy[0])


def _leaves_behind(tensors: Sequence[torch.Tensor]) -> frozenset[int] | None:
    """The leaves that reach these through kernels alone. None if any other
    operation is between."""
    leaves: set[int] = set()
    for tensor in tensors:
        if tensor.requires_grad:
            behind = {id(tensor)} if tensor.is_leaf else _leaves_of(tensor)
            if not behind:
                return None
            leaves |= behind
    return frozenset(leaves)


def _leaves_of(tensor: torch.Tensor) -> frozenset[int]:
    return getattr(tensor.grad_fn, "leaves", frozenset())


def mark_written(
    subject: str, written: Sequence[torch.Tensor], sources: Sequence[torch.Tensor]
) -> None:
    """Records that a kernel has made `written` depend on `sources`."""
    sources = [source for source in sources if needs_gradient(source)]
    leaves = _leaves_behind(sources)
    function: Any = _Overwrite
    for tensor in written if sources else ():
        # A simulation's steps would otherwise grow the graph without end.
        is_marked = leaves is not None and leaves <= _leaves_of(tensor)
        if not is_marked and (tensor.is_floating_point() or tensor.is_complex()):
            others = [each for each in sources if each is not tensor]
            with enable_single_level_autograd_function():
                function.apply(subject, tensor, *others)
