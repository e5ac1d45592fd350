"""Arrays that a device works on in place."""

import importlib
from typing import Any

import metalloid as ml
import numpy as np
from numpy.typing import NDArray


class HostMemory:
    """NumPy's, for the CPU, and for Metal, which shares the host's memory."""

    def zeros(self, *shape: int) -> Any:
        return np.zeros(shape, np.float32)

    def upload(self, values: NDArray[Any]) -> Any:
        return np.array(values, order="C")

    def read(self, array: Any) -> NDArray[Any]:
        return np.array(array)

    def write(self, array: Any, values: NDArray[Any]) -> None:
        array[...] = values

    def wait(self) -> None:
        """A replay on host arrays has finished when it returns."""


class CudaMemory(HostMemory):
    """CuPy's, on one GPU."""

    def __init__(self, index: int) -> None:
        try:
            self._cupy: Any = importlib.import_module("cupy")
        except ImportError as error:
            raise ml.DeviceError(
                f"[waves] Fields on cuda:{index} need CuPy ({error}). Install "
                "cupy-cuda13x, or use the device 'cpu'."
            ) from None
        self._gpu = self._cupy.cuda.Device(index)

    def zeros(self, *shape: int) -> Any:
        with self._gpu:
            return self._cupy.zeros(shape, np.float32)

    def upload(self, values: NDArray[Any]) -> Any:
        with self._gpu:
            return self._cupy.asarray(np.ascontiguousarray(values))

    def read(self, array: Any) -> NDArray[Any]:
        with self._gpu:
            return np.asarray(array.get())

    def write(self, array: Any, values: NDArray[Any]) -> None:
        with self._gpu:
            array.set(np.ascontiguousarray(values))

    def wait(self) -> None:
        self._gpu.synchronize()


def memory_of(device: ml.Device) -> HostMemory:
    kind, _, index = device.name.partition(":")
    return CudaMemory(int(index)) if kind == "cuda" else HostMemory()
