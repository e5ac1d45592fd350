"""Stands in for tinygrad.runtime.ops_metal, whose class names it shares."""

import ctypes
import sys
import time
from collections.abc import Sequence
from typing import Any

from tinygrad.device import (
    BufferSpec,
    Compiled,
    Compiler,
    LRUAllocator,
    Program,
    TinyELF,
)
from tinygrad.renderer import cstyle

from ._compile import compile
from ._core import Buffer, Device, Kernel

_ORIGINAL = "tinygrad.runtime.ops_metal"
# From this tinygrad learns that there are bfloat and SIMD-group matrices.
_FAMILY = "Apple9"

_chosen: Device | None = None
_in_use: Device | None = None


def stand_in(hardware: Device | None) -> None:
    global _chosen
    _chosen = hardware
    sys.modules[_ORIGINAL] = sys.modules[__name__]


def stand_down() -> None:
    if sys.modules.get(_ORIGINAL) is sys.modules[__name__]:
        del sys.modules[_ORIGINAL]


def hardware_in_use() -> Device | None:
    return _in_use


def _kernel_of(source: str | bytes, hardware: Device | str) -> Kernel:
    library = compile(source, device=hardware)
    return library[library.names[0]]


class MetalCompiler(Compiler):
    """Its binary is the MSL itself, so tinygrad's cache holds nothing of ours."""

    #: Set in tinygrad's worker processes, which then fill our cache in parallel.
    compiles_ahead = False

    def compile(self, src: str) -> bytes:
        if self.compiles_ahead:
            _kernel_of(src, "cpu")
        return src.encode()


class MetalRenderer(cstyle.MetalRenderer):
    def __init__(self, target: Any) -> None:
        # The base class imports its compiler from the module that this replaces.
        was_absent = _ORIGINAL not in sys.modules
        sys.modules.setdefault(_ORIGINAL, sys.modules[__name__])
        try:
            super().__init__(target)
        finally:
            if was_absent:
                stand_down()

    def __reduce__(self) -> tuple[Any, ...]:
        # For a GPU, each worker would need a context there.
        is_cpu = _in_use is not None and _in_use.name == "cpu"
        return _renderer_in_worker, (self.target, is_cpu)


def _renderer_in_worker(target: Any, compiles_ahead: bool) -> MetalRenderer:
    renderer = MetalRenderer(target)
    renderer.compiler.compiles_ahead = compiles_ahead
    return renderer


class MetalProgram(Program):
    def __init__(self, dev: "MetalDevice", obj: TinyELF) -> None:
        self.dev, self.name, self.lib = dev, obj.name, obj.lib
        self._kernel = compile(obj.lib, device=dev.hardware)[obj.name]
        self._dtypes = [each.dtype or "uint8" for each in self._kernel.parameters]

    def __call__(
        self,
        *bufs: Buffer,
        global_size: Sequence[int] = (1, 1, 1),
        local_size: Sequence[int] = (1, 1, 1),
        vals: Sequence[int] = (),
        wait: bool = False,
        **_: Any,
    ) -> float | None:
        arrays = map(Buffer.as_type, bufs, self._dtypes)
        if wait:
            self.dev.synchronize()
        start = time.perf_counter()
        self._kernel._launch_leniently(
            *arrays, *vals, groups=global_size, group_size=local_size
        )
        if not wait:
            return None
        self.dev.synchronize()
        return time.perf_counter() - start


class MetalAllocator(LRUAllocator):
    def _alloc(self, size: int, options: BufferSpec) -> Buffer:
        if options.external_ptr:
            return Buffer.wrap(self.dev.hardware, options.external_ptr, size)
        return Buffer.allocate(self.dev.hardware, size, options.zero)

    def _offset(self, buf: Buffer, size: int, offset: int) -> Buffer:
        return buf.part(offset, size)

    def _copyin(self, dest: Buffer, src: memoryview) -> None:
        dest.write(src.cast("B"))

    def _copyout(self, dest: memoryview, src: Buffer) -> None:
        src.read_into(dest.cast("B"))

    def _transfer(self, dest: Buffer, src: Buffer, sz: int, **_: Any) -> None:
        # METAL:1 and the rest are the same hardware, with one stream.
        dest.part(0, sz).copy_from(src.part(0, sz))


class _HostAllocator(MetalAllocator):
    def _as_buffer(self, src: Buffer) -> memoryview:
        memory = (ctypes.c_uint8 * src.size_bytes).from_address(src.address)
        vars(memory)["owner"] = src
        return memoryview(memory).cast("B")


class MetalDevice(Compiled):
    def __init__(self, device: str) -> None:
        global _in_use
        self.hardware = _in_use = _in_use or _chosen or Device()
        allocator = _HostAllocator if self.hardware.name == "cpu" else MetalAllocator
        super().__init__(
            device, allocator(self), [MetalRenderer], MetalProgram, arch=_FAMILY
        )

    def synchronize(self) -> None:
        self.hardware._wait()
