"""py-metal-compute's devices, libraries and functions."""

import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import _core
from .._compile import compile
from ..errors import ArgumentError, CompileError, DeviceError, LaunchError
from ._buffer import Buffer, bytes_of, shares_memory

# A larger file's kernels wait until they are asked for.
_MOST_KERNELS_COMPILED_AHEAD = 32


class DeviceInfo(NamedTuple):
    deviceName: str
    recommendedWorkingSetSize: int
    maxTransferRate: int
    hasUnifiedMemory: bool


@dataclass(eq=False)
class Launch:
    """A call, worked out. It keeps no buffer alive."""

    kernel: _core.Kernel
    arguments: list[Any]
    grid: dict[str, int]
    #: Places among the call's buffers.
    written: list[int]

    def run(self) -> None:
        self.kernel._launch_leniently(*self.arguments, **self.grid)


Call = tuple[Launch, list[Buffer]]


def _device_names() -> list[str]:
    chosen = os.environ.get("METALLOID_DEVICE")
    return [chosen] if chosen else _core.devices()


def _shown_name(hardware: _core.Device) -> str:
    # Programs choose a device by a part of its name, such as "M3".
    return os.environ.get("METALLOID_DEVICE_NAME") or hardware.description


def get_devices() -> tuple[DeviceInfo, ...]:
    """METALLOID_DEVICE alone, or else all the devices here, best first."""
    return tuple(
        DeviceInfo(_shown_name(each), each.memory_bytes, 0, shares_memory(each))
        for each in map(_core.Device, _device_names())
    )


def compile_side_by_side(step: Callable[[Any], object], items: Collection[Any]) -> None:
    """Fills the caches on all cores. An error shows when its step is taken again."""
    if 1 < len(items) <= _MOST_KERNELS_COMPILED_AHEAD:
        with ThreadPoolExecutor(_core.Device("cpu").compute_units) as pool:
            for item in items:
                pool.submit(step, item)


def run_with_buffers(run: Callable[[], None], calls: Sequence[Call]) -> None:
    """Keeps the host's copies in step with those calls, which `run` launches."""
    for buffer in {each for _, buffers in calls for each in buffers}:
        buffer._before_launches()
    try:
        run()
    finally:
        for buffer in {each[at] for launch, each in calls for at in launch.written}:
            buffer._after_writes()


class Device:
    """The device at that place in `get_devices()`; by default the first."""

    def __init__(self, index: int = -1, /) -> None:
        names = _device_names()
        if not isinstance(index, int) or index >= len(names):
            raise DeviceError(
                f"[Device] Cannot create device {index!r}: there are {len(names)}. "
                "Give a place in get_devices()."
            )
        self._hardware = _core.Device(names[max(index, 0)])

    def __str__(self) -> str:
        return f"metalcompute.Device({_shown_name(self._hardware)})"

    def kernel(self, source: str, /) -> "Kernel":
        """Compiles a Metal file, with fast math."""
        return Kernel(self, source)

    def buffer(self, contents: Any, /) -> Buffer:
        """That many bytes of zeros, or a copy of a Python buffer."""
        if isinstance(contents, int | float):
            return Buffer(self._hardware, int(contents))
        return Buffer(self._hardware, bytes_of(contents, "buffer"))

    def _submit(self, launch: Launch, buffers: list[Buffer]) -> None:
        # The original waits when its handle is dropped, where nothing can raise.
        run_with_buffers(launch.run, [(launch, buffers)])
        self._hardware._wait()


class Kernel:
    """A compiled file."""

    def __init__(self, device: Device, source: str) -> None:
        self._device = device
        self._library = compile(source, device._hardware, math="fast")
        if not self._library.names:
            raise CompileError("[kernel] The source has no kernel that compiles.")
        compile_side_by_side(self._library.kernel, self._library.names)

    def __str__(self) -> str:
        return "metalcompute.Kernel"

    def function(self, name: str, /) -> "Function":
        return Function(self._device, self._library[name])


class Function:
    """One kernel. Call it with a count of threads, and then its buffers."""

    def __init__(self, device: Device, kernel: _core.Kernel) -> None:
        self._device = device
        self._kernel = kernel
        self._group_size = kernel.max_group_size // 32 * 32 or kernel.max_group_size
        # One that cannot tell its group's size may run in faster groups.
        self._grid = {"group_size": self._group_size} if kernel.needs_group_size else {}
        parameters = kernel.parameters
        self._slots = [(x.index, x.element_size_bytes, x.dtype) for x in parameters]
        self._written = [x.index for x in parameters if x.name in kernel._written]
        self._buffer_count = max((x.index + 1 for x in parameters), default=0)
        self._last: tuple[object, Launch] | None = None

    def __str__(self) -> str:
        return "metalcompute.Function"

    def __call__(self, count: Any, /, *arguments: Any) -> "Run":
        """Runs whole groups of the largest size, enough for `count` threads."""
        count = self._checked_count(count)
        if len(arguments) < self._buffer_count:
            raise ArgumentError(
                f"[launch] Buffer not found: '{self._kernel.name}' takes "
                f"{self._buffer_count} after the count, and got {len(arguments)}."
            )
        hardware = self._device._hardware
        buffers = [
            each
            if type(each) is Buffer and each._hardware is hardware
            else self._as_buffer(each)
            for each in arguments
        ]
        is_checked = _core.checks_every_launch()
        key = count, is_checked, [each._number for each in buffers]
        last = self._last
        if last is None or last[0] != key:
            last = self._last = key, self._worked_out(count, is_checked, buffers)
        self._device._submit(last[1], buffers)
        return Run()

    def _worked_out(
        self, count: int, is_checked: bool, buffers: list[Buffer]
    ) -> Launch:
        spare = -count % self._group_size
        # The checker is to see each buffer's true end.
        housed = 0 if is_checked else spare
        bound = [
            buffers[index]._bind(size, dtype, count or 1, housed)
            for index, size, dtype in self._slots
        ]
        grid = {"threads": count + spare, **self._grid}
        return Launch(self._kernel, bound, grid, self._written)

    def _checked_count(self, count: Any) -> int:
        try:
            number = -1 if isinstance(count, str | bytes) else int(count)
        except (TypeError, ValueError, OverflowError):
            number = -1
        if number < 0:
            raise LaunchError(
                f"[launch] The first argument of '{self._kernel.name}' should be an "
                f"integer kernel count, and is {count!r:.40}."
            )
        return number

    def _as_buffer(self, argument: Any) -> Buffer:
        if not isinstance(argument, Buffer):
            return Buffer(self._device._hardware, bytes_of(argument, "launch"))
        if argument._hardware.name != self._device._hardware.name:
            raise ArgumentError(
                f"[launch] A buffer for '{self._kernel.name}' is on "
                f"{argument._hardware.name}, and the function on "
                f"{self._device._hardware.name}. Make both with one Device."
            )
        return argument


class Run:
    """What a call returns. The original waits when this is dropped."""

    def __str__(self) -> str:
        return "metalcompute.Run"
