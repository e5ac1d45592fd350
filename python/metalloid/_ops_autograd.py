"""Records the operations of metalloid.ops in PyTorch's autograd."""

from typing import Any

import torch

from . import ops

Tensors = dict[str, torch.Tensor]
Settings = dict[str, Any]


def record(name: str, inputs: Tensors, settings: Settings) -> Any:
    apply: Any = _Operation.apply
    return apply(name, tuple(inputs), settings, *inputs.values())


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, name: str, names: tuple[str, ...], settings: Settings, *inputs: Any
    ) -> Any:
        given = dict(zip(names, inputs, strict=True))
        detached = {key: _detached(value) for key, value in given.items()}
        y = getattr(ops, name)(**detached, **settings)
        if name == "softmax":
            given = {"y": y}
        elif name == "attention":
            given = {}
        elif name in ("max", "min"):
            given["y"] = y
        ctx.call = name, names, tuple(given), settings
        ctx.save_for_backward(*(torch.as_tensor(value) for value in given.values()))
        return y

    @staticmethod
    def backward(ctx: Any, *dy: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        name, names, saved_names, settings = ctx.call
        if name == "attention":
            raise NotImplementedError(
                "[attention] It has no gradient. For training, write it with einsum "
                "and softmax, which have."
            )
        if torch.is_grad_enabled():
            raise NotImplementedError(
                f"[{name}] There is no second derivative. Leave out create_graph=True."
            )
        saved = dict(zip(saved_names, map(_detached, ctx.saved_tensors), strict=True))
        if name in ("matmul", "einsum"):
            inputs = {**saved, "dy": dy[0].resolve_neg()}
            gradients = {
                key: ops._run_gradient(
                    f"{name}_vjp", inputs, {**settings, "operand": key}
                )
                for key, is_needed in zip(names, ctx.needs_input_grad[3:], strict=True)
                if is_needed
            }
        else:
            gradients = _gradients(name, dy[0].resolve_neg(), saved, settings)
        return None, None, None, *(gradients.get(key) for key in names)


def _detached(value: Any) -> Any:
    return value.detach() if isinstance(value, torch.Tensor) else value


def _gradients(
    name: str, dy: torch.Tensor, saved: Tensors, settings: Settings
) -> Tensors:
    if name in ("softmax", "logsumexp"):
        return {"x": getattr(ops, f"{name}_vjp")(dy, **saved, **settings)}
    if name == "cross_entropy":
        # The forward pass has seen these labels.
        unchecked: Settings = {**settings, "check_labels": False}
        return {"logits": ops.cross_entropy_vjp(dy, **{**saved, **unchecked})}
    if name in ("rms_norm", "layer_norm"):
        weight = saved.get("weight")
        if weight is None and "bias" in saved:
            # The bias's gradient takes the weight's type.
            weight = torch.ones_like(saved["bias"])
        results = getattr(ops, f"{name}_vjp")(dy, saved["x"], weight, **settings)
        return dict(zip(("x", "weight", "bias"), results, strict=False))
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
    shifted = x.roll(1, axis).double()
    shifted.narrow(axis, 0, 1).fill_(1)
    return shifted.cumprod(axis)
