"""torch.mps.compile_shader, for tensors on the CPU and CUDA."""

import importlib.util
import math
import os
import struct
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core, _frameworks
from ._compile import compile
from ._core import Device, Kernel, Library, Parameter
from .errors import ArgumentError, CompileError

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


class ShaderSyntaxError(SyntaxError, CompileError):
    """A CompileError, as the type that PyTorch raises."""


class MissingKernelError(CompileError, AttributeError):
    """The library has no kernel of that name."""


def compile_shader(source: str, device: Device | str | None = None) -> "ShaderLibrary":
    """Compiles a Metal file, as `torch.mps.compile_shader` does.

    Its kernels are attributes of the result, and run where their tensors live.
    `device` is where they run on CPU tensors.
    """
    try:
        shaders = ShaderLibrary(source, device)
    except CompileError as error:
        raise ShaderSyntaxError(str(error)) from None
    if len(shaders._library.names) <= _MOST_KERNELS_COMPILED_AT_ONCE:
        for name in shaders._library.names:
            getattr(shaders, name)
    return shaders


def _torch_include_dirs() -> list[str]:
    torch = sys.modules.get("torch")
    spec = None if torch else importlib.util.find_spec("torch")
    origin = torch.__file__ if torch else spec and spec.origin
    return [os.path.join(os.path.dirname(origin), "include")] if origin else []


class ShaderLibrary:
    """What `compile_shader` returns."""

    def __init__(self, source: str, device: Device | str | None) -> None:
        self._library: Library = compile(source, device, _torch_include_dirs())

    def __dir__(self) -> list[str]:
        return list(self._library.names)

    def __getattr__(self, name: str) -> "ShaderKernel":
        if name == "_library" or name not in self._library:
            raise MissingKernelError(
                f"[compile_shader] There is no kernel '{name}'. dir() lists them."
            )
        try:
            kernel = ShaderKernel(self._library[name])
        except CompileError as error:
            raise ShaderSyntaxError(str(error)) from None
        self.__dict__[name] = kernel
        return kernel


class ShaderKernel:
    """One kernel of a `ShaderLibrary`. `kernel` is the `Kernel` behind it."""

    thread_execution_width = 32

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.max_threads_per_threadgroup = kernel.max_group_size
        self.static_thread_group_memory_length = kernel.static_threadgroup_memory_bytes
        self._parameters = kernel.parameters

    def __call__(
        self,
        *arguments: Any,
        threads: int | Sequence[int] | None = None,
        group_size: int | Sequence[int] | None = None,
        arg_casts: str | Mapping[int, str] | None = None,
    ) -> None:
        """Launches the kernel. Argument i goes to `[[buffer(i)]]`.

        Args:
            threads: The grid; by default the first tensor's element count.
            group_size: By default as many threads on x as the kernel allows.
            arg_casts: The type of the numbers that fill a struct, for all
                arguments or by position. Others take their parameter's type.
        """
        casts = self._checked_casts(arg_casts, len(arguments))
        if threads is None:
            threads = self._first_size(arguments)
        grid = _core.size_of(threads, "launch", "threads")
        if group_size is None:
            group_size = max(min(grid[0], self.max_threads_per_threadgroup), 1)
        values = [self._value(each, arguments, casts) for each in self._parameters]
        self.kernel._launch_leniently(*values, threads=grid, group_size=group_size)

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
            return value
        if parameter.dtype is None:
            numbers = value if is_list else [value]
            return self._packed(parameter, numbers, casts.get(parameter.index))
        if is_list and parameter.is_reference:
            return value[: parameter.components]
        return value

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


def _bytes_of(number: Any, form: str) -> bytes:
    if form != "bf16":
        return struct.pack(f"={form}", number)
    (bits,) = struct.unpack("=I", struct.pack("=f", number))
    return struct.pack("=H", (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
