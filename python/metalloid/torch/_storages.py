"""Two methods of storages that list the devices they know, and leave out mps.
`torch.load` and pickle need them."""

import ctypes
import functools
from typing import Any

import torch

from .._patches import Patches


def patch(backend: ctypes.CDLL, patches: Patches) -> None:
    storage: Any = torch.UntypedStorage
    patches.set(
        storage,
        __new__=staticmethod(functools.partial(_new, storage.__new__)),
        resize_=functools.partialmethod(_resize, storage.resize_, backend),
    )


def _new(original: Any, cls: type, *arguments: Any, **keywords: Any) -> Any:
    device = keywords.get("device")
    if device is None or torch.device(device).type != "mps":
        return original(cls, *arguments, **keywords)
    on_cpu = original(cls, *arguments, **{**keywords, "device": "cpu"})
    storage = _bytes_on_mps(on_cpu.nbytes()).untyped_storage()
    is_sized = all(isinstance(each, int) for each in arguments)
    return storage if is_sized else storage.copy_(on_cpu)


def _resize(storage: Any, original: Any, backend: ctypes.CDLL, size: int) -> Any:
    if storage.device.type != "mps":
        return original(storage, size)
    resized = _bytes_on_mps(size)
    kept = min(size, storage.nbytes())
    resized[:kept] = _bytes_on_mps(0).set_(storage)[:kept]
    pair = storage._cdata, resized.untyped_storage()._cdata
    backend.metalloid_mps_swap_memory(*map(ctypes.c_void_p, pair))
    return storage


def _bytes_on_mps(size: int) -> Any:
    return torch.empty(size, dtype=torch.uint8, device="mps")
