"""Stands in for `metalcomputebabel`, BabelViscoFDTD's fork of py-metal-compute."""

import functools
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from .._core import Kernel, Sequence
from ..errors import ArgumentError, Error, LaunchError
from . import _device
from ._buffer import Buffer
from ._device import Call, Launch, get_devices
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

_MOST_COMMAND_BUFFERS_KEPT = 16


class Device(_device.Device):
    """Its functions' calls are gathered in a command buffer, until it is committed."""

    def __init__(self, index: int = -1, /) -> None:
        super().__init__(index)
        self._open: list[Call] | None = None
        self._runners: dict[tuple[Launch, ...], Callable[[], None] | None] = {}
        self._launched: WeakSet[Kernel] = WeakSet()

    def buffer(self, contents: Any, /) -> Buffer:
        """That many bytes of zeros, or a copy of a Python buffer."""
        # In the fork, NumPy's numbers are lengths too.
        is_number = getattr(contents, "shape", None) == ()
        return super().buffer(int(contents) if is_number else contents)

    def init_command_buffer(self) -> None:
        self._open = []

    def commit_command_buffer(self) -> None:
        calls, self._open = self._command_buffer("commit"), None
        launches = tuple(launch for launch, _ in calls)
        _device.run_with_buffers(self._runner_of(launches), calls)

    def _runner_of(self, launches: tuple[Launch, ...]) -> Callable[[], None]:
        """A simulation commits the same launches at each step. From the second
        time, they go to the device as one sequence."""
        if launches not in self._runners:
            if len(self._runners) >= _MOST_COMMAND_BUFFERS_KEPT:
                self._runners.clear()
            self._runners[launches] = None
            self._compile_new_kernels(launches)
            return functools.partial(_run_each, launches)
        runner = self._runners[launches] = self._runners[launches] or _recorded(
            launches
        )
        return runner

    def _compile_new_kernels(self, launches: tuple[Launch, ...]) -> None:
        new = {x.kernel: x for x in launches if x.kernel not in self._launched}
        self._launched.update(new)
        _device.compile_side_by_side(
            lambda each: each.kernel._compile_launch(*each.arguments, **each.grid),
            new.values(),
        )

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

    def _submit(self, launch: Launch, buffers: list[Buffer]) -> None:
        self._command_buffer("launch").append((launch, buffers))

    def _command_buffer(self, operation: str) -> list[Call]:
        if self._open is None:
            raise LaunchError(
                f"[{operation}] No command buffer is open. Call init_command_buffer()."
            )
        return self._open


def _run_each(launches: tuple[Launch, ...]) -> None:
    for launch in launches:
        launch.run()


def _recorded(launches: tuple[Launch, ...]) -> Callable[[], None]:
    sequence = Sequence()
    try:
        for launch in launches:
            sequence.add(launch.kernel, *launch.arguments, **launch.grid)
    except (ArgumentError, LaunchError):
        # A sequence keeps rules on layouts from which the drop-ins are free.
        return functools.partial(_run_each, launches)
    return sequence.replay
