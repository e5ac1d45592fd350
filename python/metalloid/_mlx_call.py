"""One call of a metal_kernel: its arguments, checked and put in one form."""

import math
import numbers
import operator
import struct
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

from . import _core, _frameworks
from ._frameworks import HOST, Shape
from ._mlx_source import InputForm, TemplateArgument, checked_name, type_name
from ._strided import strided
from .errors import ArgumentError

Size = tuple[int, int, int]
T = TypeVar("T", bound=tuple[int, ...])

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


def read_call(
    output_count: int,
    output_shapes: Any,
    output_dtypes: Any,
    grid: Any,
    threadgroup: Any,
    template: Any,
    init_value: Any,
    verbose: bool,
    has_whole_groups: bool,
) -> Call:
    shapes = as_list(output_shapes, "output_shapes", output_count)
    dtypes = as_list(output_dtypes, "output_dtypes", output_count)
    init_value = _made_concrete(init_value)
    if init_value is not None and not isinstance(init_value, numbers.Real):
        raise refuse("init_value", f"is {init_value!r}. Give a real number.")
    takes_any = has_whole_groups or (
        isinstance(threadgroup, str) and threadgroup == "auto"
    )
    return Call(
        [_read_sizes(_core.shape_of, shape, "output_shapes") for shape in shapes],
        tuple(_core.dtype_name(d, "metal_kernel", "output_dtypes") for d in dtypes),
        _read_template(template),
        _read_sizes(_core.size_of, grid, "grid"),
        None
        if takes_any
        else _core.size_of(threadgroup, "metal_kernel", "threadgroup"),
        bool(has_whole_groups),
        None if init_value is None else _plain_number(init_value),
        verbose,
    )


def _plain_number(number: Any) -> float:
    return int(number) if isinstance(number, numbers.Integral) else float(number)


def _read_sizes(read: Callable[[Any, str, str], T], sizes: Any, argument: str) -> T:
    """`read(sizes)`, but a size that torch.compile has made symbolic stays so."""
    symbolic = getattr(sys.modules.get("torch"), "SymInt", ())
    given = sizes if isinstance(sizes, list | tuple) else ()
    kept = {at: size for at, size in enumerate(given) if isinstance(size, symbolic)}
    if not kept:
        return read(sizes, "metal_kernel", argument)
    plain = [1 if at in kept else size for at, size in enumerate(given)]
    checked = read(plain, "metal_kernel", argument)
    return cast(T, tuple(kept.get(at, size) for at, size in enumerate(checked)))


def unwrapped(value: Any) -> Any:
    """The array of an object that MLX takes for one."""
    is_array = type(_frameworks.of_array(value)) is not _frameworks.Framework
    if not is_array and hasattr(value, "__mlx_array__"):
        return value.__mlx_array__()
    return value


def _read_template(template: Any) -> tuple[TemplateArgument, ...]:
    pairs = [] if template is None else as_list(template, "template")
    return tuple(_template_argument(*as_list(p, "template", 2)) for p in pairs)


def _template_argument(name: Any, value: Any) -> TemplateArgument:
    name = checked_name(name, "template")
    value = value.item() if _is_numpy_scalar(value) else value
    value = _made_concrete(value)
    if isinstance(value, bool):
        return TemplateArgument(name, "bool", "true" if value else "false")
    if isinstance(value, int):
        if not -(2**31) <= value < 2**31:
            raise refuse(name, f"is {value}, which no int holds. Make it an input.")
        return TemplateArgument(name, "int", str(operator.index(value)))
    dtype = _core.dtype_name(value, "metal_kernel", name)
    return TemplateArgument(name, "typename", type_name(dtype, name))


def _made_concrete(value: Any) -> Any:
    """Has torch.compile specialise on a number that it made symbolic."""
    torch = sys.modules.get("torch")
    for name, kind in (("SymInt", int), ("SymFloat", float), ("SymBool", bool)):
        if isinstance(value, getattr(torch, name, ())):
            return cast(Any, kind)(value)
    return value


def _is_numpy_scalar(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "generic", ()))


def read_scalar(value: Any, name: str) -> Input | None:
    """A Python number as the array of rank 0 that MLX makes of it."""
    is_symbolic = isinstance(value, getattr(sys.modules.get("torch"), "SymInt", ()))
    value = value if is_symbolic else _made_concrete(value)
    if isinstance(value, bool):
        return Input(value, "bool")
    if is_symbolic or isinstance(value, int):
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
    dtype, shape, strides, is_dense, gpu = framework.layout(value, name)
    if must_be_dense and not is_dense:
        if is_written:
            raise refuse(
                name,
                "is written in place, but is not contiguous. Give a contiguous "
                "array, or set ensure_row_contiguous=False and apply its strides.",
            )
        value = framework.contiguous(value)
        _, _, strides, is_dense, _ = framework.layout(value, name)
    if not is_dense and not must_be_dense:
        value = strided(value)
    return Input(value, dtype, shape, strides, gpu)


def framework_for(inputs: Sequence[Any], output_dtype: Any) -> Any:
    """Whose arrays the results are. NumPy's mix with any other's."""
    given = [_frameworks.of_array(value) for value in inputs]
    plain = (_frameworks.Framework, _frameworks.NumPy)
    others = [each for each in given if type(each) not in plain]
    others.sort(key=lambda each: isinstance(each, _frameworks.Jax))
    return others[0] if others else _frameworks.of_dtype(output_dtype)
