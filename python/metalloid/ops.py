"""Row operations, reductions and matrix work, for float32, float16 and bfloat16.

Arrays may have any size and strides, and results are of the kind that went in.
On torch tensors they take part in autograd, torch.func and torch.compile; on MLX's
arrays a gradient through one raises. See docs/operations.md and docs/matrices.md.
"""

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _core
from ._kernels import is_compiling
from .errors import ArgumentError

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "attention",
    "cross_entropy",
    "cross_entropy_vjp",
    "einsum",
    "layer_norm",
    "layer_norm_vjp",
    "logsumexp",
    "logsumexp_vjp",
    "matmul",
    "max",
    "min",
    "prod",
    "rms_norm",
    "rms_norm_vjp",
    "softmax",
    "softmax_vjp",
    "sum",
]


class Options(TypedDict, total=False):
    """The keywords that every operation takes."""

    #: Receives the result. For several results, a tuple, which may hold None.
    out: Any
    #: Where host arrays run.
    device: "_core.Device | str | None"
    tuning: dict[str, int] | None


def _run(name: str, inputs: dict[str, Any], settings: dict[str, Any]) -> Any:
    return _results(name, inputs, {"out": settings.pop("out", None)}, settings)[0]


def _run_quickly(options: "Options", *call: Any) -> Any:
    """None unless this is the commonest kind of call, whose cost is the host's."""
    return None if options or is_compiling() else _core.run_on_tensors(*call)


def _run_gradient(
    name: str, inputs: dict[str, Any], settings: dict[str, Any], *more: str
) -> Any:
    out = settings.pop("out", None)
    names = ("out", *more)
    if out is None:
        out = (None,) * len(names)
    if not isinstance(out, (tuple, list)) or len(out) != len(names):
        raise ArgumentError(
            f"[{name}] There are {len(names)} results. Give out= a tuple with an "
            "array, or None, for each."
        )
    return tuple(_results(name, inputs, dict(zip(names, out, strict=True)), settings))


def _results(
    name: str, inputs: dict[str, Any], outputs: dict[str, Any], settings: dict[str, Any]
) -> Any:
    if is_compiling():
        from ._pytorch import dynamo

        if dynamo.can_take((inputs, outputs, settings)):
            return dynamo.run_operation(name, inputs, outputs, settings)
    framework = _core.recorder_of((*inputs.values(), *outputs.values())) or _core
    return framework.run_operation(name, inputs, outputs, settings)


def _given(**arrays: Any) -> dict[str, Any]:
    return {name: array for name, array in arrays.items() if array is not None}


def _along(name: str, axis: int | None) -> dict[str, Any]:
    if axis is None:
        raise ArgumentError(f"[{name}] The axis is None. Give one integer.")
    return {"axis": axis}


def softmax(x: Any, axis: int = -1, **options: "Unpack[Options]") -> Any:
    """exp(x) over its sum along the axis."""
    if (y := _run_quickly(options, "softmax", axis, x)) is not None:
        return y
    return _run("softmax", {"x": x}, {**_along("softmax", axis), **options})


def logsumexp(x: Any, axis: int = -1, **options: "Unpack[Options]") -> Any:
    """log(sum(exp(x))) along the axis, which is dropped."""
    if (y := _run_quickly(options, "logsumexp", axis, x)) is not None:
        return y
    return _run("logsumexp", {"x": x}, {**_along("logsumexp", axis), **options})


def rms_norm(
    x: Any, weight: Any = None, eps: float = 1e-5, **options: "Unpack[Options]"
) -> Any:
    """x / sqrt(mean(x * x) + eps) * weight, along the last axis."""
    if (y := _run_quickly(options, "rms_norm", eps, x, weight)) is not None:
        return y
    return _run("rms_norm", {"x": x, **_given(weight=weight)}, {"eps": eps, **options})


def layer_norm(
    x: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    **options: "Unpack[Options]",
) -> Any:
    """(x - mean) / sqrt(variance + eps) * weight + bias, along the last axis."""
    if (y := _run_quickly(options, "layer_norm", eps, x, weight, bias)) is not None:
        return y
    inputs = {"x": x, **_given(weight=weight, bias=bias)}
    return _run("layer_norm", inputs, {"eps": eps, **options})


def cross_entropy(
    logits: Any,
    targets: Any,
    ignore_index: int | None = None,
    *,
    check_labels: bool = True,
    **options: "Unpack[Options]",
) -> Any:
    """A loss for each row; 0 where the target is `ignore_index`.

    A label out of range is an ArgumentError, so the call waits for the device.
    With `check_labels=False` it does not wait, and such a row's loss is NaN.
    """
    call = "cross_entropy", ignore_index, logits, targets
    if check_labels is True and (y := _run_quickly(options, *call)) is not None:
        return y
    settings = {"ignore_index": ignore_index, "check_labels": check_labels, **options}
    return _run("cross_entropy", {"logits": logits, "targets": targets}, settings)


def sum(x: Any, axis: int | None = None, **options: "Unpack[Options]") -> Any:
    """The sum along the axis, or of all elements."""
    if (y := _run_quickly(options, "sum", axis, x)) is not None:
        return y
    return _run("sum", {"x": x}, {"axis": axis, **options})


def prod(x: Any, axis: int | None = None, **options: "Unpack[Options]") -> Any:
    """The product along the axis, or of all elements."""
    if (y := _run_quickly(options, "prod", axis, x)) is not None:
        return y
    return _run("prod", {"x": x}, {"axis": axis, **options})


def max(x: Any, axis: int | None = None, **options: "Unpack[Options]") -> Any:
    """The greatest along the axis, or of all elements; NaN if there is one."""
    if (y := _run_quickly(options, "max", axis, x)) is not None:
        return y
    return _run("max", {"x": x}, {"axis": axis, **options})


def min(x: Any, axis: int | None = None, **options: "Unpack[Options]") -> Any:
    """The least along the axis, or of all elements; NaN if there is one."""
    if (y := _run_quickly(options, "min", axis, x)) is not None:
        return y
    return _run("min", {"x": x}, {"axis": axis, **options})


def matmul(a: Any, b: Any, **options: "Unpack[Options]") -> Any:
    """(..., m, k) times (..., k, n), with NumPy's rules for batches and vectors."""
    return _run("matmul", {"a": a, "b": b}, {**options})


def einsum(subscripts: str, a: Any, b: Any, **options: "Unpack[Options]") -> Any:
    """NumPy's einsum for two operands: einsum("bid,bjd->bij", q, k)."""
    return _run("einsum", {"a": a, "b": b}, {"subscripts": subscripts, **options})


def attention(
    q: Any,
    k: Any,
    v: Any,
    scale: float | None = None,
    mask: Any = None,
    causal: Literal["top_left", "bottom_right"] | None = None,
    **options: "Unpack[Options]",
) -> Any:
    """softmax(scale * q @ k.T + mask) @ v on (batch, heads, length, dim).

    In a boolean mask, true attends. It has no gradient: a backward pass raises.
    """
    inputs = {"q": q, "k": k, "v": v, **_given(mask=mask)}
    return _run("attention", inputs, {"scale": scale, "causal": causal, **options})


def softmax_vjp(dy: Any, y: Any, axis: int = -1, **options: "Unpack[Options]") -> Any:
    """The gradient of x, where y is softmax(x, axis)."""
    settings = {**_along("softmax_vjp", axis), **options}
    return _run("softmax_vjp", {"y": y, "dy": dy}, settings)


def logsumexp_vjp(dy: Any, x: Any, axis: int = -1, **options: "Unpack[Options]") -> Any:
    """The gradient of x."""
    settings = {**_along("logsumexp_vjp", axis), **options}
    return _run("logsumexp_vjp", {"x": x, "dy": dy}, settings)


def cross_entropy_vjp(
    dy: Any,
    logits: Any,
    targets: Any,
    ignore_index: int | None = None,
    *,
    check_labels: bool = True,
    **options: "Unpack[Options]",
) -> Any:
    """The gradient of the logits."""
    inputs = {"logits": logits, "targets": targets, "dy": dy}
    settings = {"ignore_index": ignore_index, "check_labels": check_labels, **options}
    return _run("cross_entropy_vjp", inputs, settings)


def rms_norm_vjp(
    dy: Any, x: Any, weight: Any = None, eps: float = 1e-5, **options: "Unpack[Options]"
) -> Any:
    """(dx, dweight)."""
    inputs = {"x": x, "dy": dy, **_given(weight=weight)}
    return _run_gradient("rms_norm_vjp", inputs, {"eps": eps, **options}, "dweight")


def layer_norm_vjp(
    dy: Any, x: Any, weight: Any = None, eps: float = 1e-5, **options: "Unpack[Options]"
) -> Any:
    """(dx, dweight, dbias)."""
    inputs = {"x": x, "dy": dy, **_given(weight=weight)}
    settings = {"eps": eps, **options}
    return _run_gradient("layer_norm_vjp", inputs, settings, "dweight", "dbias")
