"""The gradient of each operation of metalloid.ops."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

Tensors = dict[str, torch.Tensor]
Settings = dict[str, Any]
#: Runs an operation's `_vjp` on its inputs and settings.
Vjp = Callable[[str, Tensors, Settings], Sequence[torch.Tensor]]


def to_save(name: str, inputs: Tensors, result: torch.Tensor) -> Tensors:
    """What the gradient needs. Nothing, for an operation that has none."""
    if name == "attention" or name.endswith("_vjp"):
        return {}
    if name == "softmax":
        return {"y": result}
    return {**inputs, "y": result} if name in ("max", "min") else inputs


def of(
    name: str,
    dy: torch.Tensor,
    saved: Tensors,
    settings: Settings,
    needed: Sequence[str],
    vjp: Vjp,
) -> Tensors:
    inputs = {"dy": dy, **saved}
    if name in ("matmul", "einsum"):
        return {
            key: vjp(name, inputs, settings | {"operand": key})[0] for key in needed
        }
    if name in ("softmax", "logsumexp"):
        return {"x": vjp(name, inputs, settings)[0]}
    if name == "cross_entropy":
        # The forward pass has seen these labels.
        return {"logits": vjp(name, inputs, settings | {"check_labels": False})[0]}
    if name in ("rms_norm", "layer_norm"):
        bias = inputs.pop("bias", None)
        if bias is not None and "weight" not in inputs:
            # The bias's gradient takes the weight's type.
            inputs["weight"] = torch.ones_like(bias)
        found = zip(("x", "weight", "bias"), vjp(name, inputs, settings), strict=False)
        return {key: gradient for key, gradient in found if key in needed}
    return {"x": _reduction_gradient(name, dy, saved, settings["axis"])}


def _reduction_gradient(
    name: str, dy: torch.Tensor, saved: Tensors, axis: int | None
) -> torch.Tensor:
    shape = saved["x"].shape
    x = saved["x"].flatten() if axis is None else saved["x"]
    axis = axis or 0
    dy = dy.unsqueeze(axis)
    if name == "sum" or x.numel() == 0:
        dx = dy.expand_as(x)
    elif name == "prod":
        others = _products_before(x, axis) * _products_before(x.flip(axis), axis).flip(
            axis
        )
        dx = (dy * others).to(x.dtype)
    else:
        # Ties share the gradient, as in torch.amax.
        is_chosen = x == saved["y"].unsqueeze(axis)
        dx = (dy.float() / is_chosen.sum(axis, keepdim=True) * is_chosen).to(x.dtype)
    return dx.reshape(shape)


def _products_before(x: torch.Tensor, axis: int) -> torch.Tensor:
    """Dividing the whole product by each element would fail at a zero."""
    shifted = x.roll(1, axis).to(torch.float32 if x.is_mps else torch.float64)
    shifted.narrow(axis, 0, 1).fill_(1)
    return shifted.cumprod(axis)
