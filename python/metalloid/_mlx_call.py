"""One call of a metal_kernel: its arguments, checked and put in one form."""

import math
import operator
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _core, _frameworks
from ._frameworks import HOST, Shape
from ._mlx_source import InputForm, TemplateArgument, checked_name, type_name
from .errors import ArgumentError

Size = tuple[int, int, int]

# An input with fewer elements is in the constant address space.
_SMALLEST_DEVICE_INPUT = 8


class Input(NamedTuple):
    #: What the kernel is given: an array, a number or bytes.
    value: Any
    dtype: str
    shape: Shape = ()
    strides: Shape = ()
    gpu: int = HOST

    @property
    def form(self) -> InputForm:
        if not self.shape:
            return InputForm(self.dtype, "value")
        is_small = math.prod(self.shape) < _SMALLEST_DEVICE_INPUT
        return InputForm(self.dtype, "constant" if is_small else "device")

    def layout(self, part: str) -> Any:
        return len(self.shape) if part == "ndim" else getattr(self, part)


@dataclass
class Call:
    output_shapes: list[Shape]
    output_dtypes: tuple[str, ...]
    template: tuple[TemplateArgument, ...]
    grid: Size
    #: None where any size will do.
    threadgroup: Size | None
    has_whole_groups: bool
    init_value: float | None
    verbose: bool


def refuse(argument: str, rest: str) -> ArgumentError:
    return ArgumentError(f"[metal_kernel] Argument '{argument}' {rest}")


def as_list(values: Any, argument: str, length: int | None = None) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise refuse(argument, f"is a {type(values).__name__}. Give a list.")
    if length is not None and len(values) != length:
        error = refuse(
            argument,
            f"has {len(values)} items, but needs {length}. Give one for each name.",
        )
        error.value, error.limit = len(values), length
        raise error
    return list(values)


def read_template(template: Any) -> tuple[TemplateArgument, ...]:
    pairs = [] if template is None else as_list(template, "template")
    return tuple(_template_argument(*as_list(p, "template", 2)) for p in pairs)


def _template_argument(name: Any, value: Any) -> TemplateArgument:
    name = checked_name(name, "template")
    value = value.item() if _is_numpy_scalar(value) else value
    if isinstance(value, bool):
        return TemplateArgument(name, "bool", "true" if value else "false")
    if isinstance(value, int):
        if not -(2**31) <= value < 2**31:
            raise refuse(name, f"is {value}, which no int holds. Make it an input.")
        return TemplateArgument(name, "int", str(operator.index(value)))
    dtype = _core.dtype_name(value, "metal_kernel", name)
    return TemplateArgument(name, "typename", type_name(dtype, name))


def _is_numpy_scalar(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "generic", ()))


def read_scalar(value: Any, name: str) -> Input | None:
    """A Python number as the array of rank 0 that MLX makes of it."""
    if isinstance(value, bool):
        return Input(value, "bool")
    if isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise refuse(name, f"is {value}, which no int64 holds. Give a float.")
        return Input(value, "int32" if -(2**31) <= value < 2**31 else "int64")
    if isinstance(value, float):
        return Input(_as_float32(value), "float32")
    if isinstance(value, complex):
        parts = _as_float32(value.real), _as_float32(value.imag)
        return Input(struct.pack("ff", *parts), "complex64")
    return None


def _as_float32(value: float) -> float:
    overflows = abs(value) >= float.fromhex("0x1.ffffffp127")
    return math.copysign(math.inf, value) if overflows else value


def read_input(value: Any, name: str, is_written: bool, must_be_dense: bool) -> Input:
    if scalar := read_scalar(value, name):
        return scalar
    if _is_numpy_scalar(value):
        value = sys.modules["numpy"].asarray(value)
    framework = _frameworks.of_array(value)
    # What is written to a copy would be lost.
    if not is_written:
        value = framework.resolved(value)
    dtype, shape, strides, is_dense, gpu = _core.layout_of(value, "metal_kernel", name)
    if must_be_dense and not is_dense:
        if is_written:
            raise refuse(
                name,
                "is written in place, but is not contiguous. Give a contiguous "
                "array, or set ensure_row_contiguous=False and apply its strides.",
            )
        value = framework.contiguous(value)
        _, _, strides, is_dense, _ = _core.layout_of(value, "metal_kernel", name)
    if not is_dense and not must_be_dense:
        value = _core.strided(value)
    return Input(value, dtype, shape, strides, gpu)


def framework_for(inputs: Sequence[Any], output_dtype: Any) -> Any:
    """Whose arrays the results are. NumPy's mix with any other's."""
    given = [_frameworks.of_array(value) for value in inputs]
    plain = (_frameworks.Framework, _frameworks.NumPy)
    others = [each for each in given if type(each) not in plain]
    others.sort(key=lambda each: isinstance(each, _frameworks.Jax))
    return others[0] if others else _frameworks.of_dtype(output_dtype)
