"""Errors that kernels report while they run, with c10/metal/error.h."""

import struct
import sys
from collections.abc import Callable
from typing import Any

from .._core import Device

# ErrorMessages: a count, then the file, function, text and line of each message.
_FIRST_MESSAGE = struct.Struct("I128s128s250sI")
_BUFFER_BYTES = 4 + 30 * (_FIRST_MESSAGE.size - 4)


def _new_buffer(device: Any) -> Any:
    torch = sys.modules["torch"]
    with torch.inference_mode(False):
        return torch.zeros(_BUFFER_BYTES, dtype=torch.uint8, device=device)


class Reports:
    """Raises each report at its launch."""

    def __init__(self) -> None:
        self._buffers: dict[Any, Any] = {}

    def buffer_on(self, device: Any) -> Any:
        if device not in self._buffers:
            self._buffers.setdefault(device, _new_buffer(device))
        return self._buffers[device]

    def after_launch(self, has_buffer: bool) -> None:
        if has_buffer:
            self.raise_any()

    def raise_any(self) -> None:
        for device, buffer in list(self._buffers.items()):
            first = bytes(buffer[: _FIRST_MESSAGE.size].tolist())
            count, *texts, line = _FIRST_MESSAGE.unpack(first)
            if count == 0:
                continue
            self._buffers.pop(device, None)
            _, function, text = (
                each.partition(b"\0")[0].decode(errors="replace") for each in texts
            )
            torch = sys.modules["torch"]
            kind = getattr(torch, "AcceleratorError", RuntimeError)
            raise kind(f"{text} (in '{function}', line {line})")


class LateReports(Reports):
    """As on a Mac, raises a report when the program next waits for mps or reads
    from it. So it does with the failure of a launch that was queued on a GPU."""

    def __init__(self, hardware: Device, expect_report: Callable[[], None]) -> None:
        super().__init__()
        self._hardware = hardware
        self._is_queued = hardware.name != "cpu"
        self._expect_report = expect_report

    def after_launch(self, has_buffer: bool) -> None:
        if has_buffer or self._is_queued:
            self._expect_report()

    def raise_any(self) -> None:
        self._hardware._wait()
        super().raise_any()
