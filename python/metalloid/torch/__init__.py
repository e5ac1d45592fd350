"""Gives PyTorch an "mps" device where the machine has no Metal."""

import contextlib
import functools
import importlib
import os
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

from .. import _children
from .._core import Device, checks_every_launch
from .._patches import Patches
from .._versions import warn_if_unknown
from ..errors import DeviceError
from ._compile_shader import compile_shader

__all__ = ["define_operators", "install", "uninstall"]

_AUTOLOAD = "TORCH_DEVICE_BACKEND_AUTOLOAD"

_patches = Patches()


def install(device: Any = None) -> None:
    """Makes "mps" a device whose tensors and Metal kernels are on another one.

    That is `device`, else METALLOID_DEVICE, else CUDA if PyTorch has it, else
    the CPU. It holds in every thread, and in Python children. Where PyTorch has
    Metal itself, it replaces only `compile_shader`, and only if every launch is
    to be checked.
    """
    torch: Any = importlib.import_module("torch")
    uninstall()
    if torch.backends.mps.is_available():
        if checks_every_launch():
            _patches.set(torch.mps, compile_shader=compile_shader)
        return
    warn_if_unknown("PyTorch", torch.__version__, oldest="2.11", newest="2.16")
    try:
        hardware = _hardware(torch, device)
        importlib.import_module(f"{__name__}._device").stand_in(hardware, _patches)
    except BaseException:
        uninstall()
        raise
    _patches.on_undo(_children.patch("torch"))


def uninstall() -> None:
    """Undoes `install()`. Tensors on "mps" cannot be used until the next."""
    _patches.undo()


def define_operators() -> None:
    """Defines `torch.ops.metalloid`, which a saved graph needs before it is loaded.

    A call that PyTorch traces or records defines them by itself.
    """
    importlib.import_module("metalloid._pytorch")


@contextlib.contextmanager
def _while_importing() -> Iterator[None]:
    """PyTorch's import ends by loading its plugins, which may ask for mps. So
    they wait until it is there."""
    setting = os.environ.get(_AUTOLOAD)
    os.environ[_AUTOLOAD] = "0"
    try:
        yield
    finally:
        del os.environ[_AUTOLOAD]
        if setting is not None:
            os.environ[_AUTOLOAD] = setting
    load_plugins = getattr(sys.modules["torch"], "_import_device_backends", None)
    if load_plugins is not None and setting in (None, "1"):
        load_plugins()


def _install_on_import() -> None:
    """A program may import PyTorch and never want mps, so a failure to install
    is raised only when it asks."""
    try:
        install()
    except DeviceError as error:
        message = str(error)
        warnings.warn(message, RuntimeWarning, stacklevel=2)

        # torch._dynamo unwraps is_available, as the original is cached.
        @functools.cache
        def refuse(*_: Any) -> NoReturn:
            raise DeviceError(message)

        torch = sys.modules["torch"]
        _patches.set(torch.mps, compile_shader=refuse, is_available=refuse)
        _patches.set(torch.backends.mps, is_available=refuse)


def _hardware(torch: Any, device: Any) -> Device:
    if sys.platform != "linux":
        raise DeviceError(
            "[install] PyTorch finds no Metal device here, and Metalloid's stands in "
            "only on Linux. Use metalloid.compile_shader with CPU tensors."
        )
    has_cuda = torch.cuda.is_available()
    name = getattr(device, "name", device) or os.environ.get("METALLOID_DEVICE")
    hardware = Device(str(name or ("cuda" if has_cuda else "cpu")))
    if hardware.name != "cpu" and not (has_cuda and hardware.name.startswith("cuda")):
        raise DeviceError(
            f"[install] This PyTorch cannot keep tensors on {hardware.name}. Install "
            "one that is built for CUDA, or choose the device 'cpu'."
        )
    return hardware
