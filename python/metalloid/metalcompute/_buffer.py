"""Memory that kernels and the host both see, as on Apple's GPUs."""

import itertools
from typing import Any

import numpy

from .. import _core
from ..errors import ArgumentError

#: Room after each buffer for the threads that fill up a launch's last group.
#: Most kernels let them run, and on a Mac they land in the rest of a page.
PADDING_BYTES = 64 * 1024

# Unlike id(), never the same for two buffers.
_numbers = itertools.count()


def shares_memory(hardware: _core.Device) -> bool:
    return hardware.name == "cpu"


def bytes_of(source: Any, operation: str) -> memoryview:
    try:
        view = memoryview(source)
    except (TypeError, ValueError):
        view = None
    if view is None or not view.c_contiguous:
        raise ArgumentError(
            f"[{operation}] Unsupported input format: this {type(source).__name__} is "
            "no contiguous buffer. Give one, such as numpy.ascontiguousarray(x)."
        )
    return view


def _flat(view: memoryview) -> Any:
    return numpy.frombuffer(view, numpy.uint8)


class Buffer(_core.BufferExporter):
    """What `Device.buffer` returns. `memoryview` and NumPy can look into it.

    On a GPU it stays there, and a view shows a copy on the host. Only while a
    view is open does that copy go to the GPU and back at each launch.
    """

    def __init__(self, hardware: _core.Device, contents: int | memoryview) -> None:
        super().__init__()
        size = contents if isinstance(contents, int) else contents.nbytes
        if not 0 < size <= hardware.memory_bytes:
            raise ArgumentError(
                f"[buffer] Could not make a buffer of {size:,} bytes. Ask for 1 to "
                f"{hardware.memory_bytes:,}, the memory of {hardware.name}."
            )
        self._hardware = hardware
        self._size = size
        self._padded = _core.Buffer.allocate(hardware, size + PADDING_BYTES, True)
        self._memory = self._padded.part(0, size)
        self._number = next(_numbers)
        self._is_shared = shares_memory(hardware)
        self._copy: Any = None
        self._copy_is_current = False
        self._copy_may_be_newer = False
        self._address_may_be_kept = False
        if not isinstance(contents, int):
            self._memory.write(_flat(contents))

    def __str__(self) -> str:
        return f"metalcompute.Buffer(length={self._size})"

    def modify(self, source: Any, start: int, count: int, /) -> None:
        """Copies the first `count` items of `source` to item `start` onwards."""
        view = bytes_of(source, "modify")
        offset, size = (int(x) * view.itemsize for x in (start, count))
        if not (0 <= size <= view.nbytes and 0 <= offset <= self._size - size):
            raise ArgumentError(
                f"[modify] {size:,} bytes cannot go from a source of {view.nbytes:,} "
                f"to byte {offset:,} of a buffer of {self._size:,}. Check the start "
                "and the count, which are in the source's items."
            )
        data = _flat(view)[:size]
        if self._copy_may_be_newer:
            self._copy[offset : offset + size] = data
        elif size != 0:
            self._memory.part(offset, size).write(data)
            self._copy_is_current = False

    def _export(self, asks_to_write: bool) -> tuple[int, int]:
        if self._is_shared:
            return self._memory.address, self._size
        if self._copy is None:
            self._copy = numpy.empty(self._size, numpy.uint8)
        if not self._copy_is_current:
            self._download()
        self._copy_may_be_newer = True
        # numpy.ndarray(buffer=) and torch.frombuffer close their view and go on.
        self._address_may_be_kept |= asks_to_write
        return self._copy.ctypes.data, self._size

    def _download(self) -> None:
        self._memory.read_into(self._copy)
        self._copy_is_current = True

    def _before_launches(self) -> None:
        if self._copy_may_be_newer:
            self._memory.write(self._copy)
            self._copy_may_be_newer = self._address_may_be_kept or self._open_views > 0

    def _after_writes(self) -> None:
        self._copy_is_current = False
        if self._copy_may_be_newer:
            self._download()

    def _bind(
        self, element_bytes: int, dtype: str | None, count: int, spare: int
    ) -> Any:
        """As a parameter sees it in a launch of `count` threads and `spare` more.
        Each spare thread has as much room as each of the others."""
        room = min(spare * max(-(-self._size // count), element_bytes), PADDING_BYTES)
        size = self._size + room
        size = min(size + -size % element_bytes, self._size + PADDING_BYTES)
        size -= size % element_bytes
        # Not a part, whose bounds would be those of the whole.
        memory = _core.Buffer.wrap(self._hardware, self._padded.address, size)
        return memory.as_type(dtype or "uint8")
