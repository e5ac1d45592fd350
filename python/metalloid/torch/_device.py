"""Turns the mps device on: the C++ back end, and what it leaves to Python."""

from collections.abc import Callable
from typing import Any

import torch

from .. import _core, _frameworks
from .._core import Device
from .._patches import Patches
from ..errors import DeviceError
from . import _backend, _mps_module, _reports, _storages


def stand_in(hardware: Device, patches: Patches) -> None:
    backend = _backend.load(torch)
    has_cuda = torch.cuda.is_available()
    gpu = (
        _frameworks.HOST
        if hardware.name == "cpu"
        else torch.device(hardware.name).index
    )
    if not has_cuda:
        _start_autograd()
    failure = backend.metalloid_mps_install(gpu, has_cuda, hardware.memory_bytes)
    if failure is not None:
        raise DeviceError(
            f"[install] PyTorch {torch.__version__} cannot take the mps device: "
            f"{failure.decode()}. Use a build of PyTorch from PyPI."
        )
    patches.on_undo(backend.metalloid_mps_uninstall)
    if has_cuda:
        # Inside PyTorch, CUDA has to stay the accelerator.
        patches.set(torch._C, _accelerator_getAccelerator=lambda: torch.device("mps"))
    _core.set_mps_gpu(gpu)
    patches.on_undo(lambda: _core.set_mps_gpu(None))
    patches.set(_frameworks, metal_device=hardware.name)
    patches.set(_frameworks.named("torch"), mps_gpu=_frameworks.METAL)
    patches.set(torch.autograd.Variable, _execution_engine=_Engine())
    reports = _reports.LateReports(hardware, backend.metalloid_mps_expect_report)
    _register_operators(reports.raise_any, patches)
    _mps_module.patch(hardware, reports, patches)
    _storages.patch(backend, patches)


def _start_autograd() -> None:
    """Its first run starts a thread for each device, after which no forked child
    can use it. `_Engine` needs no such thread, so that run comes before ours."""
    with torch.inference_mode(False), torch.enable_grad():
        torch.zeros((), device="cpu", requires_grad=True).backward()


class _Engine(torch._C._ImperativeEngine):
    """Runs backward passes in the calling thread, and so on its CUDA stream."""

    def run_backward(self, *arguments: Any, **keywords: Any) -> Any:
        was_enabled = torch._C._is_multithreading_enabled()
        torch._C._set_multithreading_enabled(False)
        try:
            return super().run_backward(*arguments, **keywords)
        finally:
            torch._C._set_multithreading_enabled(was_enabled)


def _register_operators(raise_reports: Callable[[], None], patches: Patches) -> None:
    library: Any = torch.library.Library
    ours, aten = library("metalloid", "FRAGMENT"), library("aten", "IMPL")
    patches.on_undo(ours._destroy)
    patches.on_undo(aten._destroy)
    ours.define("raise_kernel_reports() -> ()")
    ours.impl("raise_kernel_reports", raise_reports, "CompositeExplicitAutograd")
    aten.impl("native_dropout", _dropout, "MPS")


def _dropout(x: Any, p: float, train: bool | None) -> tuple[Any, Any]:
    """PyTorch's own takes no generator, and would not follow the seed of mps."""
    kept = torch.ones_like(x, dtype=torch.bool)
    if train is False:
        return x.clone(), kept
    kept.bernoulli_(1 - p)
    return x * kept * (0 if p == 1 else 1 / (1 - p)), kept
