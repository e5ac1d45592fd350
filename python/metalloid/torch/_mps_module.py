"""The parts of torch.mps that a build without Metal leaves out."""

import functools
import itertools
import threading
import time
import warnings
from typing import Any, NoReturn

import torch

from .._core import Device
from .._patches import Patches
from ..errors import DeviceError, KernelWarning
from ._compile_shader import compile_shader_for_mps
from ._reports import Reports


def patch(hardware: Device, reports: Reports, patches: Patches) -> None:
    """Replaces what the public functions call, where that is possible, so that
    names imported from torch.mps before this work too."""
    events = _Events()
    patches.on_undo(_forget_answers)
    patches.set(
        torch._C,
        _has_mps=True,
        _mps_get_name=lambda: hardware.description,
        _mps_get_core_count=lambda: hardware.compute_units,
        _mps_maxBufferLength=lambda: hardware.memory_bytes,
        _mps_has_mpp=lambda: False,
        _mps_compileShader=lambda source: torch.mps.compile_shader(source),
        _mps_loadMetalllib=_refuse_metallib,
        _mps_loadMetallibFromPath=_refuse_metallib,
        _mps_sleep=lambda cycles: time.sleep(cycles * 1e-9),
        _mps_profilerStartTrace=_warn_of_no_trace,
        _mps_profilerStopTrace=lambda: None,
        _mps_isCaptureEnabled=lambda: False,
        _mps_isCapturing=lambda: False,
        _mps_startCapture=_refuse_capture,
        _mps_stopCapture=lambda: None,
        _mps_acquireEvent=events.acquire,
        _mps_releaseEvent=events.release,
        _mps_recordEvent=lambda number, *_: events[number].record(),
        _mps_waitForEvent=lambda number, *_: events[number].wait(),
        _mps_queryEvent=lambda number: events[number].query(),
        _mps_synchronizeEvent=lambda number: events[number].synchronize(),
        _mps_elapsedTimeOfEvents=lambda a, b: events[a].elapsed_time(events[b]),
    )
    compile_shader = functools.partial(compile_shader_for_mps, hardware, reports)
    patches.set(torch.mps, compile_shader=compile_shader, _default_mps_generator=None)
    if hasattr(torch.mps, "Stream"):
        patches.set(
            torch.mps,
            Stream=Stream,
            current_stream=_current_stream,
            default_stream=lambda: Stream(stream_id=0),
            set_stream=_set_stream,
        )
    _forget_answers()


def _forget_answers() -> None:
    for function in vars(torch.backends.mps).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()


class _Events(dict[int, Any]):
    """torch.mps.Event knows its event by a number."""

    # An event may outlive the installation that made it.
    _numbers = itertools.count(1)

    def acquire(self, enable_timing: bool) -> int:
        number = next(self._numbers)
        self[number] = torch.Event("mps", enable_timing=enable_timing)
        return number

    def release(self, number: int) -> None:
        self.pop(number, None)


class Stream(torch.Stream):
    """Stands for torch.mps.Stream. All streams share one queue."""

    def __new__(cls, device: Any = None, *, stream_id: int | None = None) -> Any:
        if isinstance(device, int):
            device = torch.device("mps", max(device, 0))
        if torch.device(device or "mps") not in map(torch.device, ("mps", "mps:0")):
            raise ValueError(f"Expected the mps device, but got: {device}")
        new = torch.Stream("mps")
        return super().__new__(
            cls,
            stream_id=new.stream_id if stream_id is None else stream_id,
            device_index=0,
            device_type=new.device_type,
        )


_selected = threading.local()


def _current_stream() -> Any:
    return Stream(stream_id=getattr(_selected, "stream_id", 0))


def _set_stream(stream: Any) -> None:
    if stream is not None:
        _selected.stream_id = stream.stream_id


def _refuse_metallib(_: Any) -> NoReturn:
    raise DeviceError(
        "[load_metallib] A .metallib holds code for Apple's GPUs, which Metalloid "
        "cannot run. Give its Metal source to torch.mps.compile_shader."
    )


def _refuse_capture(_: Any) -> NoReturn:
    raise DeviceError(
        "[metal_capture] A GPU trace needs Apple's Metal, which is not here. Test "
        "torch.mps.profiler.is_metal_capture_enabled() first."
    )


def _warn_of_no_trace(*_: Any) -> None:
    warnings.warn(
        "[profiler] Signposts need macOS, so none are recorded. Use torch.profiler.",
        KernelWarning,
        stacklevel=3,
    )
