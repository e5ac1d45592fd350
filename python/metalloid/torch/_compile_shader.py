"""torch.mps.compile_shader, for tensors on the CPU, CUDA and our mps."""

import importlib.util
import math
import os
import struct
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _core, _frameworks
from .._compile import Math, compile
from .._core import Device, Kernel, Library, Parameter
from .._kernels import is_compiling
from ..errors import ArgumentError, CompileError, KernelWarning
from ._reports import Reports

# Each kernel takes a compile of its own, so a larger file's wait until used.
_MOST_KERNELS_COMPILED_AT_ONCE = 2

_CAST_FORMATS = {
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "fp16": "e",
    "bf16": "bf16",
    "fp32": "f",
}
_INTEGER_RANGES = {
    f"{sign}int{bits}": range(lowest, lowest + 2**bits)
    for bits in (8, 16, 32, 64)
    for sign, lowest in (("u", 0), ("", -(2 ** (bits - 1))))
}


class ShaderSyntaxError(SyntaxError, CompileError):
    """A CompileError, as the type that PyTorch raises."""


class MissingKernelError(CompileError, AttributeError):
    """The library has no kernel of that name."""


def compile_shader(source: str, device: Device | str | None = None) -> "ShaderLibrary":
    """Compiles a Metal file, as `torch.mps.compile_shader` does.

    Its kernels are attributes of the result, and run where their tensors live.
    `device` is where they run on CPU tensors.
    """
    return _compiled(source, device, Reports(), is_for_mps=False)


def compile_shader_for_mps(
    hardware: Device, reports: Reports, source: str
) -> "ShaderLibrary":
    """What `torch.mps.compile_shader` becomes. It takes no CPU arrays."""
    return _compiled(source, hardware, reports, is_for_mps=True)


def _compiled(
    source: str, device: Device | str | None, reports: Reports, is_for_mps: bool
) -> "ShaderLibrary":
    is_fast = os.environ.get("PYTORCH_MPS_FAST_MATH", "0") != "0"
    mode: Math = "fast" if is_fast else "safe"
    try:
        library = compile(source, device, _torch_include_dirs(), math=mode)
    except CompileError as error:
        raise ShaderSyntaxError(str(error)) from None
    shaders = ShaderLibrary(library, reports, is_for_mps)
    if len(library.names) <= _MOST_KERNELS_COMPILED_AT_ONCE:
        for name in library.names:
            getattr(shaders, name)
    return shaders


def _torch_include_dirs() -> list[str]:
    torch = sys.modules.get("torch")
    spec = None if torch else importlib.util.find_spec("torch")
    origin = torch.__file__ if torch else spec and spec.origin
    return [os.path.join(os.path.dirname(origin), "include")] if origin else []


class ShaderLibrary:
    """What `compile_shader` returns."""

    def __init__(self, library: Library, reports: Reports, is_for_mps: bool) -> None:
        self._library = library
        self._reports = reports
        self._is_for_mps = is_for_mps

    def __dir__(self) -> list[str]:
        return list(self._library.names)

    def __getattr__(self, name: str) -> "ShaderKernel":
        if name == "_library" or name not in self._library:
            raise MissingKernelError(
                f"[compile_shader] There is no kernel '{name}'. dir() lists them."
            )
        try:
            kernel = ShaderKernel(self._library[name], self._reports, self._is_for_mps)
        except CompileError as error:
            raise ShaderSyntaxError(str(error)) from None
        self.__dict__[name] = kernel
        return kernel


class ShaderKernel:
    """One kernel of a `ShaderLibrary`. `kernel` is the `Kernel` behind it."""

    thread_execution_width = 32

    def __init__(self, kernel: Kernel, reports: Reports, is_for_mps: bool) -> None:
        self.kernel = kernel
        self._reports = reports
        self._is_for_mps = is_for_mps
        self._has_had_tensor_lists = False
        self._wrapped_names: set[str] = set()
        self.max_threads_per_threadgroup = kernel.max_group_size
        self.static_thread_group_memory_length = kernel.static_threadgroup_memory_bytes
        self._parameters = kernel.parameters

    def __call__(
        self,
        *arguments: Any,
        threads: int | Sequence[int] | None = None,
        group_size: int | Sequence[int] | None = None,
        arg_casts: str | Mapping[int, str] | None = None,
        error_buf_idx: int | None = None,
    ) -> None:
        """Launches the kernel. Argument i goes to `[[buffer(i)]]`.

        Args:
            threads: The grid; by default the first tensor's element count.
            group_size: By default as many threads on x as the kernel allows.
            arg_casts: The type of the numbers that fill a struct, for all
                arguments or by position. Others take their parameter's type.
            error_buf_idx: The buffer that gets the `ErrorMessages` of
                `c10/metal/error.h`. What the kernel reports there is raised.
        """
        if is_compiling() and error_buf_idx is None:
            from .._pytorch import dynamo

            grid_keywords = {"threads": threads, "group_size": group_size}
            keywords = {**grid_keywords, "arg_casts": arg_casts}
            if dynamo.can_take((arguments, keywords)):
                shader = self.kernel._identity, self._is_for_mps
                return dynamo.launch_shader(*shader, arguments, keywords)
        casts = self._checked_casts(arg_casts, len(arguments))
        if threads is None:
            threads = self._first_size(arguments)
        grid = _core.size_of(threads, "launch", "threads")
        if group_size is None:
            group_size = max(min(grid[0], self.max_threads_per_threadgroup), 1)
        if error_buf_idx is not None:
            arguments = self._with_error_buffer(arguments, error_buf_idx)
        values = [self._value(each, arguments, casts) for each in self._parameters]
        self.kernel._launch_leniently(*values, threads=grid, group_size=group_size)
        if self._has_had_tensor_lists and not self._is_for_mps:
            self._record_lists(arguments, values)
        self._reports.after_launch(has_buffer=error_buf_idx is not None)

    def _record_lists(self, arguments: Sequence[Any], values: Sequence[Any]) -> None:
        """The launch saw only the addresses of tensors in lists."""
        lists = (each for each in arguments if isinstance(each, list | tuple))
        listed = [item for each in lists for item in each]
        if _core.recorder_of(listed):
            from .._pytorch import launches

            launches.record_sources(self.kernel, tuple(values), listed)

    def _with_error_buffer(
        self, arguments: Sequence[Any], index: int
    ) -> tuple[Any, ...]:
        if not isinstance(index, int) or not 0 <= index < 1024:
            raise self._refuse(
                "error_buf_idx", f"is {index!r}. Give the index of a buffer."
            )
        devices = (x.device for x in arguments if _is_tensor(x) and not x.is_cpu)
        device = next(devices, "mps" if self._is_for_mps else "cpu")
        before = [*arguments[:index], *[None] * (index - len(arguments))]
        return (*before, self._reports.buffer_on(device), *arguments[index + 1 :])

    def _refuse(self, name: str, rest: str) -> ArgumentError:
        return ArgumentError(
            f"[launch] Argument '{name}' of '{self.kernel.name}' {rest}"
        )

    def _checked_casts(self, casts: Any, count: int) -> Mapping[int, str]:
        if casts is None:
            return {}
        if isinstance(casts, str):
            casts = dict.fromkeys(range(count), casts)
        if not isinstance(casts, Mapping) or not all(
            isinstance(name, str) and name in _CAST_FORMATS for name in casts.values()
        ):
            raise self._refuse(
                "arg_casts",
                f"is not understood. Give one of {', '.join(_CAST_FORMATS)}, or a "
                "dict of them by position.",
            )
        return casts

    def _first_size(self, arguments: Sequence[Any]) -> int:
        for argument in arguments:
            if type(_frameworks.of_array(argument)) is not _frameworks.Framework:
                return int(math.prod(argument.shape))
        raise self._refuse("threads", "is missing, and no tensor implies it. Give it.")

    def _value(
        self, parameter: Parameter, arguments: Sequence[Any], casts: Mapping[int, str]
    ) -> Any:
        if parameter.index >= len(arguments):
            raise self._refuse(
                parameter.name,
                f"is missing: it is buffer {parameter.index}, and there are "
                f"{len(arguments)} arguments. Give one for each buffer up to it.",
            )
        value = arguments[parameter.index]
        is_list = isinstance(value, list | tuple)
        if not is_list and not isinstance(value, int | float):
            if not self._is_for_mps:
                return value
            if not getattr(value, "is_cpu", False):
                return self._outside_autograd(parameter, value)
            if value.dim() != 0 or parameter.is_writable:
                raise self._refuse(
                    parameter.name,
                    'is a CPU tensor, passed to an MPS kernel. Give x.to("mps").',
                )
            if parameter.dtype is None or value.is_complex():
                return bytes(value.reshape(1).view(sys.modules["torch"].uint8).tolist())
            value = value.item()
        if is_list and value and _is_tensor(value[0]):
            return self._addresses(parameter, value)
        if parameter.dtype is None:
            numbers = value if is_list else [value]
            return self._packed(parameter, numbers, casts.get(parameter.index))
        if not is_list:
            return self._fitted(parameter, value)
        kept = value[: parameter.components] if parameter.is_reference else value
        return [self._fitted(parameter, number) for number in kept]

    def _outside_autograd(self, parameter: Parameter, value: Any) -> Any:
        """On a Mac no result depends on what a shader reads, and packages count
        on that for functions that have no gradient."""
        is_source = getattr(value, "requires_grad", False)
        is_read = is_source and parameter.name not in self.kernel._written
        return value.detach() if is_read else value

    def _fitted(self, parameter: Parameter, number: Any) -> Any:
        """PyTorch passes an int64, of which a narrower type sees the low bits."""
        fitting = _INTEGER_RANGES.get(parameter.dtype or "")
        if fitting is None or type(number) is not int or number in fitting:
            return number
        if number not in _INTEGER_RANGES["int64"]:
            return number
        low = (number - fitting.start) % (fitting.stop - fitting.start) + fitting.start
        if parameter.name not in self._wrapped_names:
            self._wrapped_names.add(parameter.name)
            rest = f"is {number}, so its {parameter.dtype} gets {low}, as on Metal."
            warnings.warn(str(self._refuse(parameter.name, rest)), KernelWarning, 4)
        return low

    def _addresses(self, parameter: Parameter, tensors: Sequence[Any]) -> Any:
        """A table of where the tensors start, on their device."""
        self._has_had_tensor_lists = True
        if _core.is_traced(tensors):
            raise self._refuse(
                parameter.name,
                "is a list of tensors, whose addresses a trace would fix. Stack them.",
            )
        device = tensors[0].device
        if not all(_is_tensor(x) and x.device == device for x in tensors) or (
            self._is_for_mps and device.type == "cpu"
        ):
            raise self._refuse(
                parameter.name,
                "is a list whose items are not all tensors on the kernel's device. "
                "Move them there.",
            )
        if device.type == "cpu" and self.kernel.device.name != "cpu":
            raise self._refuse(
                parameter.name,
                f"is a list of CPU tensors, whose addresses {self.kernel.device.name} "
                "cannot read. Move them there.",
            )
        torch = sys.modules["torch"]
        table = torch.tensor([x.data_ptr() for x in tensors], device=device)
        return table.view(torch.uint64) if parameter.dtype == "uint64" else table

    def _packed(
        self, parameter: Parameter, numbers: Sequence[Any], cast: str | None
    ) -> bytes:
        """A struct has no one type to convert to, so it gets PyTorch's bytes."""
        has_floats = any(isinstance(number, float) for number in numbers)
        form = _CAST_FORMATS[cast or ("fp32" if has_floats else "int64")]
        try:
            data = b"".join(_bytes_of(number, form) for number in numbers)
        except (struct.error, OverflowError) as error:
            raise self._refuse(
                parameter.name, f"does not fit its type ({error}). Check arg_casts."
            ) from None
        return data[: parameter.element_size_bytes] if parameter.is_reference else data


def _is_tensor(value: Any) -> bool:
    return isinstance(_frameworks.of_array(value), _frameworks.Torch)


def _bytes_of(number: Any, form: str) -> bytes:
    if form != "bf16":
        return struct.pack(f"={form}", number)
    (bits,) = struct.unpack("=I", struct.pack("=f", number))
    return struct.pack("=H", (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
