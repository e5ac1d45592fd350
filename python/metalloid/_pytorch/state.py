"""What PyTorch is doing in this thread, and the library of our operators."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.autograd import forward_ad

from .. import _core

_library: Any = torch.library.Library("metalloid", "DEF")


def define(
    schema: str,
    run: Callable[..., Any],
    describe: Callable[..., Any],
    record: Callable[..., Any] | None = None,
) -> Any:
    """An operator: on real tensors, on fake ones, and under autograd."""
    name = _library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"metalloid::{name}", describe, lib=_library)
    if record is not None:
        _library.impl(name, record, "Autograd")
    return getattr(torch.ops.metalloid, name).default


def as_tensor(array: Any, operation: str, name: str) -> torch.Tensor:
    """Another framework's array, which a graph holds as a constant."""
    if isinstance(array, torch.Tensor):
        return array
    # This refuses what any call would.
    _core.layout_of(array, operation, name)
    return torch.as_tensor(array)


def below_autograd() -> Any:
    return torch._C._AutoDispatchBelowAutograd()


def is_transformed() -> bool:
    """Whether this is inside torch.func's grad, jvp, vmap or their like."""
    return bool(torch._C._are_functorch_transforms_active())


def needs_gradient(value: Any) -> bool:
    return (
        isinstance(value, torch.Tensor)
        and value.requires_grad
        and torch.is_grad_enabled()
    )


def has_tangent(values: Iterable[Any]) -> bool:
    return forward_ad._current_level >= 0 and any(
        forward_ad.unpack_dual(value).tangent is not None
        for value in values
        if isinstance(value, torch.Tensor)
    )
