"""metalloid.ops as PyTorch's operators, and in its autograd and transforms."""

import functools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .. import _core
from ..errors import ArgumentError
from . import gradients, refusal
from .state import (
    as_tensor,
    below_autograd,
    define,
    has_tangent,
    is_transformed,
    needs_gradient,
)

Named = dict[str, Any]

_ALONG = "int axis=-1"
_NORM = "float eps=1e-05"
_LOSS = "int? ignore_index=None, bool check_labels=True"
_REDUCTION = "int? axis=None"
# Each one's tensors, of which those with a ? may be left out, and its settings.
_SIGNATURES = {
    "softmax": ("x", _ALONG),
    "logsumexp": ("x", _ALONG),
    "rms_norm": ("x weight?", _NORM),
    "layer_norm": ("x weight? bias?", _NORM),
    "cross_entropy": ("logits targets", _LOSS),
    "sum": ("x", _REDUCTION),
    "prod": ("x", _REDUCTION),
    "max": ("x", _REDUCTION),
    "min": ("x", _REDUCTION),
    "matmul": ("a b", ""),
    "einsum": ("a b", 'str subscripts=""'),
    "attention": ("q k v mask?", "float? scale=None, str? causal=None"),
    "softmax_vjp": ("dy y", _ALONG),
    "logsumexp_vjp": ("dy x", _ALONG),
    "rms_norm_vjp": ("dy x weight?", _NORM),
    "layer_norm_vjp": ("dy x weight?", _NORM),
    "cross_entropy_vjp": ("dy logits targets", _LOSS),
    "matmul_vjp": ("dy a b", 'str operand="a"'),
    "einsum_vjp": ("dy a b", 'str subscripts="", str operand="a"'),
}
_RESULTS = {
    "rms_norm_vjp": ("out", "dweight"),
    "layer_norm_vjp": ("out", "dweight", "dbias"),
}


class _Call(NamedTuple):
    """All of a call but its arrays."""

    name: str
    inputs: tuple[str, ...]
    settings: Named

    @property
    def results(self) -> tuple[str, ...]:
        return _RESULTS.get(self.name, ("out",))

    def named(self, values: Sequence[Any]) -> Named:
        return dict(zip(self.inputs, values, strict=True))


def _compute(call: _Call, values: Sequence[Any]) -> tuple[Any, ...]:
    outputs = dict.fromkeys(call.results)
    return tuple(
        _core.run_operation(call.name, call.named(values), outputs, call.settings)
    )


def _describe(call: _Call, values: Sequence[Any]) -> tuple[Any, ...]:
    """Empty tensors like the results."""
    name, given, first = call.name, call.named(values), values[0]
    if name in ("logsumexp", "sum", "prod", "max", "min"):
        shape = first.sum(call.settings["axis"]).shape
    elif name == "cross_entropy":
        shape = first.shape[:-1]
    elif name == "matmul":
        shape = torch.matmul(*values).shape
    elif name == "einsum":
        shape = torch.einsum(call.settings["subscripts"], *values).shape
    elif name == "attention":
        shape = (*first.shape[:-1], given["v"].shape[-1])
    elif name.endswith("_vjp"):
        first = given.get(call.settings.get("operand", ""), values[1])
        shape = first.shape
    else:
        shape = first.shape
    weight = given.get("weight", first)
    more = [weight.new_empty(first.shape[-1:]) for _ in call.results[1:]]
    return first.new_empty(shape), *more


def _dispatch(call: _Call, values: Sequence[Any]) -> tuple[Any, ...]:
    operator = _OPERATORS[call.name]
    names = [argument.name for argument in operator._schema.arguments[:-1]]
    options = {key: value for key, value in call.settings.items() if key not in names}
    if isinstance(options.get("device"), _core.Device):
        options["device"] = options["device"].name
    results = operator(
        **{key: as_tensor(x, call.name, key) for key, x in call.named(values).items()},
        **{key: value for key, value in call.settings.items() if key in names},
        options=json.dumps(options, default=repr),
    )
    return results if isinstance(results, tuple) else (results,)


def _dispatch_below_autograd(call: _Call, values: Sequence[Any]) -> tuple[Any, ...]:
    with below_autograd():
        return _dispatch(call, values)


def _record(call: _Call, values: Sequence[Any]) -> tuple[Any, ...]:
    """An operator's own step in autograd."""
    if any(map(needs_gradient, values)) or has_tangent(values):
        return _apply(_Recorded, _Step(call, _dispatch_below_autograd), values)
    return _dispatch_below_autograd(call, values)


def _define(name: str) -> Any:
    tensors, settings = _SIGNATURES[name]
    parameters = [
        f"Tensor? {each[:-1]}=None" if each.endswith("?") else f"Tensor {each}"
        for each in tensors.split()
    ]
    count = len(parameters)
    parameters += filter(None, [settings, 'str options="{}"'])
    results = ", ".join(["Tensor"] * len(_RESULTS.get(name, ("out",))))

    def kernel(function: Any, *given: Any) -> Any:
        # The dispatcher leaves out the last arguments if they have their defaults.
        arguments = _OPERATORS[name]._schema.arguments
        values = [*given, *(each.default_value for each in arguments[len(given) :])]
        pairs = [(a.name, value) for a, value in zip(arguments, values, strict=True)]
        inputs = {key: value for key, value in pairs[:count] if value is not None}
        call = _Call(
            name, tuple(inputs), dict(pairs[count:-1]) | json.loads(values[-1])
        )
        made = function(call, list(inputs.values()))
        return made if name in _RESULTS else made[0]

    return define(
        f"{name}({', '.join(parameters)}) -> ({results})",
        *(functools.partial(kernel, each) for each in (_compute, _describe, _record)),
    )


_OPERATORS = {name: _define(name) for name in _SIGNATURES}


class _Step:
    """A call, and how to make it. torch.func does not look inside this."""

    def __init__(self, call: _Call, make: Any, is_transformed: bool = False) -> None:
        self.call, self.make, self.is_transformed = call, make, is_transformed


def _apply(function: Any, step: _Step, values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(function.apply(step, *values))


def _save(ctx: Any, step: _Step, values: Sequence[Any], results: Sequence[Any]) -> None:
    name = step.call.name
    saved = gradients.to_save(name, step.call.named(values), results[0])
    ctx.step, ctx.saved_names = step, tuple(saved)
    ctx.save_for_backward(*(as_tensor(x, name, key) for key, x in saved.items()))
    if not saved:
        refusal.note_inputs(ctx, f"[{name}] It", values)


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, step: _Step, *values: Any) -> Any:
        results = step.make(step.call, values)
        _save(ctx, step, values, results)
        return results

    @staticmethod
    def backward(ctx: Any, *dy: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        name, inputs, settings = ctx.step.call
        if not ctx.saved_names:
            return None, *refusal.missing_gradients(ctx, dy[0])
        # torch.func records every backward pass, in case it is differentiated.
        if torch.is_grad_enabled() and not ctx.step.is_transformed:
            raise NotImplementedError(
                f"[{name}] There is no second derivative. Leave out create_graph=True."
            )
        saved = dict(zip(ctx.saved_names, ctx.saved_tensors, strict=True))
        needs = zip(inputs, ctx.needs_input_grad[1:], strict=True)
        needed = [key for key, is_needed in needs if is_needed]
        vjp = functools.partial(_vjp, ctx.step.is_transformed)
        found = gradients.of(name, dy[0].resolve_neg(), saved, settings, needed, vjp)
        return None, *(found.get(key) for key in inputs)

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> Any:
        raise NotImplementedError(
            f"[{ctx.step.call.name}] There is no forward-mode derivative. Use "
            "backward(), torch.func.grad or jacrev."
        )


class _Transformed(_Recorded):
    """The form that torch.func needs, which costs more to call."""

    @staticmethod
    def forward(step: _Step, *values: Any) -> Any:  # type: ignore[override]
        return step.make(step.call, values)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _save(ctx, inputs[0], inputs[1:], output)

    @staticmethod
    def vmap(info: Any, in_dims: Any, step: _Step, *values: Any) -> tuple[Any, Any]:
        results = _batched(step.call, values, in_dims[1:], info.batch_size)
        return results, (0,) * len(results)


def _adds_only_rows(call: _Call, ranks: Named, axes: Named) -> bool:
    """Whether a batch is the same call with more rows. `ranks` are an item's."""
    rows = ("x", "y", "dy", "logits", "targets")
    # These gradients are also summed over the rows.
    if call.name in (*_RESULTS, "matmul_vjp", "einsum_vjp"):
        return False
    if any((key in rows) == (axis is None) for key, axis in axes.items()):
        return False
    axis, rank = call.settings.get("axis", -1), max(ranks.values())
    return isinstance(axis, int) and -rank <= axis < rank and ranks.get("x") != 0


def _batched(
    call: _Call, values: Sequence[Any], axes: Sequence[int | None], size: int
) -> tuple[Any, ...]:
    """Results with the batch first."""
    pairs = list(zip(values, axes, strict=True))
    ranks = [x.ndim - (at is not None) for x, at in pairs]
    if _adds_only_rows(call, call.named(ranks), call.named(axes)):
        settings = dict(call.settings)
        if settings.get("axis", -1) >= 0:
            settings["axis"] += 1
        moved = [x if at is None else x.movedim(at, 0) for x, at in pairs]
        return _make(call._replace(settings=settings), moved)
    items = [
        _make(call, [x if at is None else x.select(at, index) for x, at in pairs])
        for index in range(size)
    ]
    return tuple(torch.stack(each) for each in zip(*items, strict=True))


def _vjp(was_transformed: bool, name: str, inputs: Named, settings: Named) -> Any:
    call = _Call(f"{name}_vjp", tuple(inputs), settings)
    return _make(call, list(inputs.values()), was_transformed)


def _make_directly(call: _Call, values: Sequence[Any]) -> tuple[Any, ...]:
    return (_dispatch if _core.is_traced(values) else _compute)(call, values)


def _make(
    call: _Call, values: Sequence[Any], was_transformed: bool = False
) -> tuple[Any, ...]:
    if was_transformed or is_transformed():
        return _apply(_Transformed, _Step(call, _make_directly, True), values)
    if _core.is_traced(values):
        return _dispatch(call, values)
    if any(map(needs_gradient, values)) or has_tangent(values):
        return _apply(_Recorded, _Step(call, _compute), values)
    return _compute(call, values)


def run(name: str, inputs: Named, outputs: Named, settings: Named) -> list[Any]:
    """As `_core.run_operation`."""
    values = list(inputs.values())
    given = [out for out in outputs.values() if out is not None]
    arrays = [*values, *given]
    if given and (any(map(needs_gradient, arrays)) or has_tangent(arrays)):
        raise ArgumentError(
            f"[{name}] Autograd cannot record a call with out=. Leave it out, "
            "or call under torch.no_grad()."
        )
    if given and not _core.is_traced(arrays):
        return _core.run_operation(name, inputs, outputs, settings)
    order = _SIGNATURES[name][0].replace("?", "").split()
    names = tuple(key for key in order if key in inputs)
    results = _make(_Call(name, names, settings), [inputs[key] for key in names])
    return [
        result if out is None else _store(name, key, result, out)
        for (key, out), result in zip(outputs.items(), results, strict=True)
    ]


def _store(name: str, key: str, result: torch.Tensor, out: Any) -> torch.Tensor:
    form = result.shape, result.dtype, result.device
    if not isinstance(out, torch.Tensor) or (out.shape, out.dtype, out.device) != form:
        raise ArgumentError(
            f"[{name}] Argument '{key}' does not match the result. Give a "
            f"{result.dtype} tensor of shape {tuple(result.shape)} on {result.device}."
        )
    return out.copy_(result)
