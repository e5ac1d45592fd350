"""Makes MLX's custom Metal kernels run where MLX has no Metal."""

import functools
import importlib
from typing import Any

from . import _children, _frameworks
from ._core import Device, checks_every_launch
from ._metal_kernel import metal_kernel
from ._patches import Patches
from ._versions import warn_if_unknown

__all__ = ["install", "uninstall"]

_patches = Patches()


def install() -> None:
    """Replaces `mx.fast.metal_kernel`, and opens the gates that guard its use.

    Call it before importing the code that makes the kernels. Without CUDA,
    `mx.gpu` becomes the CPU, which gains the operations that MLX has only on a
    GPU, and `mx.compile` is turned off. It does nothing a second time.
    Where MLX has Metal itself, it replaces only `metal_kernel`,
    and only if every launch is to be checked.
    """
    mlx = _frameworks.named("mlx")
    mx = mlx.mx
    if _patches:
        return
    has_metal = mx.metal.is_available()
    if has_metal and not checks_every_launch():
        return
    warn_if_unknown("MLX", mx.__version__, oldest="0.32", newest="0.32")
    _patches.on_undo(_children.patch("mlx.core"))
    _patches.set(mx.fast, metal_kernel=metal_kernel)
    mlx.allow_eager_kernels()
    if has_metal:
        return
    device_info = functools.partial(_device_info, getattr(mx, "device_info", dict))
    _patches.set(mx.metal, is_available=lambda: True, device_info=device_info)
    _patches.set(mx, device_info=device_info)
    if not mlx.has_cuda():
        _let_the_cpu_be_the_gpu(mx)
        importlib.import_module(f"{__package__}._mlx_gpu_operations").install(_patches)


def uninstall() -> None:
    """Undoes `install()`. `mx.enable_compile()` is left to the caller."""
    _patches.undo()


def _let_the_cpu_be_the_gpu(mx: Any) -> None:
    _patches.set(mx, gpu=mx.cpu)
    # An enumeration's own way of setting an attribute refuses a member's name.
    set_member = functools.partial(type.__setattr__, mx.DeviceType, "gpu")
    _patches.on_undo(functools.partial(set_member, mx.DeviceType.gpu))
    set_member(mx.cpu)


def _device_info(original: Any, *arguments: Any, **keywords: Any) -> dict[str, Any]:
    """Adds the keys that code written for Metal reads."""
    info = original(*arguments, **keywords)
    memory_bytes = info.get("total_memory") or Device("cpu").memory_bytes
    return {
        "memory_size": memory_bytes,
        "max_recommended_working_set_size": memory_bytes,
        "max_buffer_length": memory_bytes,
        "resource_limit": 499_000,  # Metal's usual count of buffers.
        **info,
    }
