"""py-metal-compute's first interface: one kernel, one input and one output."""

from dataclasses import dataclass
from typing import Any

from ..errors import ArgumentError, Error
from ._buffer import Buffer, bytes_of
from ._device import Device, Function


@dataclass
class _State:
    device: Device
    function: Function | None = None
    buffers: tuple[Buffer, Buffer] | None = None


_state: _State | None = None


def init(index: int = -1, /) -> None:
    """Opens a device."""
    global _state
    _state = _State(Device(index))


def release() -> None:
    global _state
    _state = None


def compile(source: str, name: str, /) -> None:
    if _state is None:
        raise Error("[compile] Not ready to compile. Call init() first.")
    _state.function = _state.device.kernel(source).function(name)
    _state.buffers = None


def run(source: Any, result: Any, count: int, /) -> None:
    """Runs the kernel on a copy of `source`, and copies its output to `result`."""
    given, wanted = bytes_of(source, "run"), bytes_of(result, "run")
    if wanted.readonly or not {given.format, wanted.format} <= {"f", "B"}:
        raise ArgumentError(
            f"[run] Unsupported format: the items are '{given.format}' and "
            f"'{wanted.format}'. Give float32 or uint8, and a writable output."
        )
    if _state is None or _state.function is None:
        raise Error("[run] Not ready to compute. Call init() and compile() first.")
    _state.buffers = _state.device.buffer(given), _state.device.buffer(wanted.nbytes)
    rerun(count)
    wanted.cast("B")[:] = memoryview(_state.buffers[1])  # type: ignore[arg-type]


def rerun(count: int, /) -> None:
    """Runs it again on the device's buffers. Nothing is copied."""
    if _state is None or _state.function is None or _state.buffers is None:
        raise Error("[rerun] Not ready to run. Call run() first.")
    _state.function(count, *_state.buffers)
