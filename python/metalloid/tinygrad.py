"""Gives tinygrad a METAL device where the machine has no Metal."""

import importlib
import sys
from multiprocessing import current_process
from types import ModuleType
from typing import Any

from . import _children
from ._core import Device, checks_every_launch
from ._patches import Patches
from .errors import DeviceError

__all__ = ["install", "uninstall"]

_patches = Patches()


def install(device: Any = None) -> None:
    """Makes tinygrad's METAL device run its kernels on another device.

    That is `device`, else METALLOID_DEVICE, else the best one here. Call it
    before the first tensor is made, and METAL becomes tinygrad's default. On
    macOS, where tinygrad has Metal itself, it does nothing unless every launch
    is to be checked.
    """
    if sys.platform == "darwin" and not checks_every_launch():
        return
    runtime = _runtime()
    in_use = runtime.hardware_in_use()
    if in_use is not None and device is None:
        device = in_use
    # tinygrad would take a failure at its own opening as a reason to use its CPU.
    if not isinstance(device, Device):
        device = Device(None if device is None else str(device))
    if in_use is not None and device != in_use:
        raise DeviceError(
            f"[install] tinygrad's METAL device is already open on {in_use.name}, so "
            f"it cannot move to {device.name}. Call install() before it is first used."
        )
    runtime.stand_in(device)
    if not _patches:
        _patches.on_undo(_children.patch("tinygrad"))


def _install_on_import() -> None:
    # tinygrad starts a worker on each core to compile, which should open no GPU.
    if sys.platform != "darwin" and current_process().name != "MainProcess":
        _runtime().stand_in(None)
    else:
        install()


def uninstall() -> None:
    """Undoes `install()`. A device that tinygrad has opened stays open."""
    _patches.undo()
    runtime = sys.modules.get(f"{__package__}._tinygrad_device")
    if runtime is not None:
        runtime.stand_down()


def _runtime() -> ModuleType:
    importlib.import_module("tinygrad")
    try:
        return importlib.import_module(f"{__package__}._tinygrad_device")
    except ImportError as error:
        raise DeviceError(
            "[install] This tinygrad's device interface is not that of 0.14 "
            f"({error}). Install tinygrad 0.14."
        ) from error
