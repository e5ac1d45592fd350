"""What MLX computes only on a GPU, made of what it has on the CPU.

Code that is told that Metal is available goes on to use these. Each takes MLX's
own function first, then that function's arguments.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NoReturn

from ._patches import Patches
from .errors import ArgumentError

Function = Callable[..., Any]

mx: Any = importlib.import_module("mlx.core")

# nvfp4's global scale is the value of its greatest scale times its greatest element.
_NVFP4_RANGE = 448 * 6


def install(patches: Patches) -> None:
    for owner, name, replacement in (
        (mx, "gather_mm", _in_float32),
        (mx, "block_masked_mm", _in_float32),
        (mx, "gather_qmm", _gather_qmm),
        (mx, "qqmm", _qqmm),
        (mx, "gather_qqmm", _gather_qqmm),
        (mx.fast, "scaled_dot_product_attention", _attention),
    ):
        if original := getattr(owner, name, None):
            function = functools.partial(replacement, original)
            patches.set(owner, **{name: functools.update_wrapper(function, original)})


def _is_narrow(dtype: Any) -> bool:
    return dtype in (mx.float16, mx.bfloat16)


def _widened(value: Any) -> Any:
    is_narrow = isinstance(value, mx.array) and _is_narrow(value.dtype)
    return value.astype(mx.float32) if is_narrow else value


def _in_float32(original: Function, *arguments: Any, **keywords: Any) -> Any:
    """A GPU also sums in float32, and rounds once."""
    # MLX's results are lazy, so this only checks the call and finds its type.
    result = original(*arguments, **keywords)
    if not _is_narrow(result.dtype):
        return result
    wide = {name: _widened(value) for name, value in keywords.items()}
    return original(*map(_widened, arguments), **wide).astype(result.dtype)


def _attention(original: Function, *arguments: Any, **keywords: Any) -> Any:
    keywords.pop("force_fused", None)
    return original(*arguments, **keywords)


def _gather_qmm(
    original: Function,
    x: Any,
    w: Any,
    /,
    scales: Any,
    biases: Any = None,
    lhs_indices: Any = None,
    rhs_indices: Any = None,
    transpose: bool = True,
    group_size: int | None = None,
    bits: int | None = None,
    mode: str = "affine",
    global_scale: Any = None,
    **keywords: Any,
) -> Any:
    rest = lhs_indices, rhs_indices, transpose, group_size, bits, mode

    def product(x: Any, scales: Any, biases: Any, *more: Any) -> Any:
        return original(x, w, scales, biases, *rest, *more, **keywords)

    if global_scale is not None:
        if mode != "nvfp4" or (lhs_indices is None and rhs_indices is None):
            return product(x, scales, biases, global_scale)
        if global_scale.shape != w.shape[:-2] or global_scale.dtype != mx.float32:
            raise ArgumentError(
                f"[gather_qmm] The global scale is {global_scale.dtype} of shape "
                f"{global_scale.shape}. Give float32 of shape {w.shape[:-2]}."
            )
        if rhs_indices is not None:
            global_scale = global_scale.flatten()[rhs_indices]
        factor = global_scale[..., None, None] / _NVFP4_RANGE
        return (product(_widened(x), scales, biases) * factor).astype(x.dtype)
    result = product(x, scales, biases)
    if biases is None or not _is_narrow(result.dtype):
        return result

    # The gradient of the scales is a gather_mm of their type.
    def vjp(primals: Any, cotangent: Any, _: Any) -> Any:
        wide = [_widened(each) for each in primals]
        _, found = mx.vjp(product, wide, [_widened(cotangent)])
        return [g.astype(each.dtype) for g, each in zip(found, primals, strict=True)]

    function = mx.custom_function(product)
    function.vjp(vjp)
    return function(x, scales, biases)


def _rounded(x: Any, scales: Any, global_scale: Any, form: dict[str, Any]) -> Any:
    """The values that `x` has once quantised, which it is already if it has scales."""
    form = form if global_scale is None else {**form, "global_scale": global_scale}
    parts = mx.quantize(x, **form) if scales is None else (x, scales)
    return mx.dequantize(*parts, dtype=mx.float32, **form)


def _qqmm(
    original: Function,
    x: Any,
    w: Any,
    scales: Any = None,
    group_size: int | None = None,
    bits: int | None = None,
    mode: str = "nvfp4",
    global_scale_x: Any = None,
    global_scale_w: Any = None,
    **keywords: Any,
) -> Any:
    form = {"group_size": group_size, "bits": bits, "mode": mode}
    given = () if global_scale_x is None else (global_scale_x, global_scale_w)
    checked = original(x, w, scales, *form.values(), *given, **keywords)
    if scales is not None and not given:
        return checked

    def product(x: Any, w: Any, scale_x: Any, scale_w: Any, scales: Any = None) -> Any:
        left, right = (
            _rounded(x, None, scale_x, form),
            _rounded(w, scales, scale_w, form),
        )
        return (left @ right.swapaxes(-1, -2)).astype(x.dtype)

    # As on a GPU, the gradients are quantised products too.
    def vjp(primals: Any, dy: Any, _: Any) -> Any:
        if scales is not None:
            _refuse_gradient("qqmm")
        x, w = primals
        rows, dy_rows = x.reshape(-1, x.shape[-1]), dy.reshape(-1, dy.shape[-1])
        scale = mx.abs(dy).max().astype(mx.float32) if given else None
        dx = product(dy_rows, w.T, scale, global_scale_w).reshape(x.shape)
        return dx, product(dy_rows.T, rows.T, scale, global_scale_x).astype(w.dtype)

    function = mx.custom_function(
        lambda x, w: product(x, w, global_scale_x, global_scale_w, scales)
    )
    function.vjp(vjp)
    function.jvp(lambda *_: _refuse_gradient("qqmm"))
    return function(x, w)


def _gather_qqmm(
    original: Function,
    x: Any,
    w: Any,
    /,
    scales: Any = None,
    lhs_indices: Any = None,
    rhs_indices: Any = None,
    group_size: int | None = None,
    bits: int | None = None,
    mode: str = "nvfp4",
    global_scale_x: Any = None,
    global_scale_w: Any = None,
    **keywords: Any,
) -> Any:
    form = {"group_size": group_size, "bits": bits, "mode": mode}
    indices = lhs_indices, rhs_indices
    given = global_scale_x, global_scale_w
    original(x, w, scales, *indices, *form.values(), *given, **keywords)

    def product(x: Any, w: Any) -> Any:
        left = _rounded(x, None, global_scale_x, form)
        right = _rounded(w, scales, global_scale_w, form).swapaxes(-1, -2)
        return mx.gather_mm(left, right, *indices, **keywords).astype(x.dtype)

    function = mx.custom_function(product)
    function.vjp(lambda *_: _refuse_gradient("gather_qqmm"))
    function.jvp(lambda *_: _refuse_gradient("gather_qqmm"))
    return function(x, w)


def _refuse_gradient(name: str) -> NoReturn:
    """Rounding would otherwise give a gradient of zero."""
    raise NotImplementedError(f"[{name}] MLX has no such derivative, on a GPU either.")
