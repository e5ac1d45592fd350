"""Stands in for `metalcomputebabel`, BabelViscoFDTD's fork of py-metal-compute."""

from typing import Any
from weakref import WeakSet

from .._core import Kernel
from ..errors import Error, LaunchError
from . import _device
from ._buffer import Buffer
from ._device import Launch, get_devices
from ._one_kernel import compile, init, release, rerun, run

__all__ = [
    "Device",
    "compile",
    "error",
    "get_devices",
    "init",
    "release",
    "rerun",
    "run",
]

error = Error


class Device(_device.Device):
    """Its functions' calls are gathered in a command buffer, until it is committed."""

    def __init__(self, index: int = -1, /) -> None:
        super().__init__(index)
        self._open: list[Launch] | None = None
        self._launched: WeakSet[Kernel] = WeakSet()

    def buffer(self, contents: Any, /) -> Buffer:
        """That many bytes of zeros, or a copy of a Python buffer."""
        # In the fork, NumPy's numbers are lengths too.
        is_number = getattr(contents, "shape", None) == ()
        return super().buffer(int(contents) if is_number else contents)

    def init_command_buffer(self) -> None:
        self._open = []

    def commit_command_buffer(self) -> None:
        launches, self._open = self._command_buffer("commit"), None
        new = [each for each in launches if each.kernel not in self._launched]
        if new:
            self._launched.update(each.kernel for each in new)
            _device.compile_side_by_side(
                lambda launch: launch.kernel._compile_launch(
                    *launch.arguments, **launch.grid
                ),
                {each.kernel: each for each in new}.values(),
            )
        _device.run_all(launches)

    def wait_command_buffer(self) -> None:
        if self._open:
            raise LaunchError(
                "[wait] The command buffer has not been committed, so this would wait "
                "for ever. Call commit_command_buffer() first."
            )
        self._hardware._wait()

    def set_external_gpu(self, is_external: Any, /) -> None:
        """Changes nothing: a buffer always shows the host what kernels wrote."""

    def sync_buffers(self, buffers: Any, /) -> None:
        self._hardware._wait()

    def _submit(self, launch: Launch) -> None:
        self._command_buffer("launch").append(launch)

    def _command_buffer(self, operation: str) -> list[Launch]:
        if self._open is None:
            raise LaunchError(
                f"[{operation}] No command buffer is open. Call init_command_buffer()."
            )
        return self._open
