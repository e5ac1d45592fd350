"""Makes PyTorch code that is written for the "mps" device run elsewhere."""

import contextlib
import functools
import importlib
import os
from typing import Any

from . import _frameworks
from ._compile_shader import compile_shader
from ._core import Device, checks_every_launch
from ._patches import Patches

__all__ = ["install", "uninstall"]

_patches = Patches()
_modes = contextlib.ExitStack()


def install(device: Any = None) -> None:
    """Replaces `torch.mps.compile_shader`, and maps "mps" to another device.

    That is `device`, else METALLOID_DEVICE, else CUDA if PyTorch has it, else
    the CPU. The mapping holds in the calling thread. Tensors report the device
    that they are really on. Where PyTorch has Metal itself, it replaces only
    `compile_shader`, and only if every launch is to be checked.
    """
    torch: Any = importlib.import_module("torch")
    uninstall()
    if torch.backends.mps.is_available():
        if checks_every_launch():
            _patches.set(torch.mps, compile_shader=compile_shader)
        return
    name = getattr(device, "name", device) or os.environ.get("METALLOID_DEVICE")
    chosen = Device(str(name or ("cuda" if torch.cuda.is_available() else "cpu")))
    target = torch.device(chosen.name)
    is_cuda = target.type == "cuda"
    _patches.set(
        torch.mps,
        compile_shader=functools.partial(compile_shader, device=chosen),
        is_available=lambda: True,
        device_count=lambda: 1,
        synchronize=lambda: torch.cuda.synchronize(target) if is_cuda else None,
        empty_cache=lambda: torch.cuda.empty_cache() if is_cuda else None,
    )
    # Importing torch._dynamo unwraps this function, as the original is cached.
    is_available = functools.cache(lambda: True)
    _patches.set(torch.backends.mps, is_available=is_available, is_built=lambda: True)
    if is_cuda:
        _patches.set(_frameworks.named("torch"), mps_gpu=target.index)
    _modes.enter_context(_mapping_mode(torch, target))


def uninstall() -> None:
    """Undoes `install()`. Call it from the same thread."""
    _modes.close()
    _patches.undo()


def _mapping_mode(torch: Any, target: Any) -> Any:
    takes_device_by_position = {torch.Tensor.to, torch._C._nn._parse_to}

    def is_mps(value: Any) -> bool:
        if isinstance(value, str):
            return value in ("mps", "mps:0")
        return isinstance(value, torch.device) and value.type == "mps"

    def call(
        _mode: Any, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is torch.device and is_mps(args[0] if args else kwargs.get("type")):
            return target
        if is_mps(kwargs.get("device")):
            kwargs = {**kwargs, "device": target}
        elif function in takes_device_by_position:
            args = [target if is_mps(value) else value for value in args]
        return function(*args, **kwargs)

    base = torch.overrides.TorchFunctionMode
    return type("MapMps", (base,), {"__torch_function__": call})()
