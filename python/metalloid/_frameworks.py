"""What differs between the libraries that arrays come from. Each is imported
only once one of its own arrays or dtypes has been seen."""

import contextlib
import functools
import importlib
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _core, _mlx_recording
from .errors import ArgumentError

HOST = -1
METAL = 1 << 20
Shape = tuple[int, ...]
Allocator = Callable[[Any], Any]


#: The device of arrays at METAL. metalloid.torch.install() names another.
metal_device = "metal"


def device_name(gpu: int) -> str:
    return metal_device if gpu == METAL else f"cuda:{gpu}"


def numpy_dtype(name: str) -> Any:
    import numpy

    if name != "bfloat16":
        return numpy.dtype(name)
    try:
        return numpy.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        raise ArgumentError(
            "[allocate] NumPy has no bfloat16 of its own. Install ml_dtypes."
        ) from None


class Framework:
    """NumPy, which also stands in for libraries that are not known here."""

    def empty(self, shape: Shape, dtype: str, gpu: int) -> Any:
        """A contiguous, writable array on the host or on that GPU."""
        if gpu != HOST:
            return _core.new_on_gpu(shape, dtype, gpu, b"")
        import numpy

        return numpy.empty(shape, numpy_dtype(dtype))

    def full(self, shape: Shape, dtype: str, gpu: int, value: float) -> Any:
        import numpy

        element = numpy.asarray(value).astype(numpy_dtype(dtype))
        if gpu != HOST:
            return _core.new_on_gpu(shape, dtype, gpu, element.tobytes())
        return numpy.full(shape, element)

    def allocator(
        self, model: Any, shape: Shape, dtype: str, gpu: int, value: float | None
    ) -> Allocator:
        """What makes such an array, empty or full of `value`. It is given one like
        `model`: an input on that GPU, or None."""
        if value is None:
            return lambda _: self.empty(shape, dtype, gpu)
        return lambda _: self.full(shape, dtype, gpu, value)

    def layout(self, array: Any, name: str) -> tuple[str, Shape, Shape, bool, int]:
        """Its dtype, shape and strides, whether it is contiguous, and its GPU."""
        return _core.layout_of(array, "metal_kernel", name)

    def finish(self, result: Any) -> Any:
        """What the caller gets, once a kernel has written `result`."""
        return result

    def contiguous(self, array: Any) -> Any:
        import numpy

        if not isinstance(array, numpy.ndarray) and hasattr(array, "__dlpack__"):
            array = numpy.from_dlpack(array)
        return numpy.array(array, order="C")

    def resolved(self, array: Any) -> Any:
        """The same values, in a form whose memory a kernel can read."""
        return array

    def default_gpu(self) -> int:
        return HOST

    def on_stream(self, stream: Any) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()


class NumPy(Framework):
    def resolved(self, array: Any) -> Any:
        # MLX narrows these as it takes them in.
        narrower = {"f8": "float32", "c16": "complex64"}.get(array.dtype.str[1:])
        if narrower or not (array.dtype.isnative and array.flags.aligned):
            return array.astype(narrower or array.dtype.newbyteorder("="))
        return array


class Torch(Framework):
    #: Where "mps" is, once metalloid.torch.install() has run.
    mps_gpu = HOST

    def __init__(self) -> None:
        self.torch: Any = importlib.import_module("torch")

    @functools.cached_property
    def _recording(self) -> Any:
        return importlib.import_module(f"{__package__}._pytorch")

    def launch(self, *call: Any) -> None:
        self._recording.launches.launch(*call)

    def replay(self, *sequence: Any) -> None:
        self._recording.launches.replay(*sequence)

    def run_operation(self, *call: Any) -> Any:
        return self._recording.operations.run(*call)

    def _options(self, dtype: str, gpu: int) -> dict[str, Any]:
        device = {HOST: "cpu", METAL: "mps"}.get(gpu, gpu)
        return {"dtype": getattr(self.torch, dtype), "device": device}

    def empty(self, shape: Shape, dtype: str, gpu: int) -> Any:
        return self.torch.empty(shape, **self._options(dtype, gpu))

    def full(self, shape: Shape, dtype: str, gpu: int, value: float) -> Any:
        return self.torch.full(shape, value, **self._options(dtype, gpu))

    def allocator(
        self, model: Any, shape: Shape, dtype: str, gpu: int, value: float | None
    ) -> Allocator:
        is_plain = type(model) in (self.torch.Tensor, self.torch.nn.Parameter)
        if not is_plain or value is not None or not shape:
            return super().allocator(model, shape, dtype, gpu, value)
        # PyTorch reads this form of its arguments fastest.
        wanted = getattr(self.torch, dtype)
        options = (
            {} if model.dtype == wanted and dtype != "uint8" else {"dtype": wanted}
        )
        return operator.methodcaller("new_empty", *shape, **options)

    def traced_allocator(
        self, inputs: Sequence[Any], shape: Shape, dtype: str, value: float | None
    ) -> Allocator:
        return lambda _: self._recording.launches.new_output(
            inputs, shape, dtype, value
        )

    def layout(self, array: Any, name: str) -> tuple[str, Shape, Shape, bool, int]:
        if not _core.is_traced([array]):
            return super().layout(array, name)
        dtype = _core.dtype_name(array.dtype, "metal_kernel", name)
        gpus = {"cuda": array.device.index, "mps": METAL}
        gpu = gpus.get(array.device.type, HOST)
        return dtype, tuple(array.shape), array.stride(), array.is_contiguous(), gpu

    def contiguous(self, array: Any) -> Any:
        return array.contiguous()

    def resolved(self, array: Any) -> Any:
        return array.resolve_conj().resolve_neg()

    def default_gpu(self) -> int:
        return self.mps_gpu

    def on_stream(self, stream: Any) -> contextlib.AbstractContextManager[Any]:
        if isinstance(stream, self.torch.cuda.Stream):
            return self.torch.cuda.stream(stream)  # type: ignore[no-any-return]
        return super().on_stream(stream)


class CuPy(Framework):
    def __init__(self) -> None:
        self.cupy: Any = importlib.import_module("cupy")

    def empty(self, shape: Shape, dtype: str, gpu: int) -> Any:
        with self.cupy.cuda.Device(gpu):
            return self.cupy.empty(shape, numpy_dtype(dtype))

    def full(self, shape: Shape, dtype: str, gpu: int, value: float) -> Any:
        with self.cupy.cuda.Device(gpu):
            return self.cupy.full(shape, value, numpy_dtype(dtype))

    def contiguous(self, array: Any) -> Any:
        return array.copy(order="C")

    def default_gpu(self) -> int:
        return int(self.cupy.cuda.Device().id)

    def on_stream(self, stream: Any) -> contextlib.AbstractContextManager[Any]:
        if isinstance(stream, self.cupy.cuda.Stream):
            return stream  # type: ignore[no-any-return]
        return super().on_stream(stream)


class Mlx(Framework):
    def __init__(self) -> None:
        self.mx: Any = importlib.import_module("mlx.core")

    def dtype(self, name: str) -> Any:
        return getattr(self.mx, "bool_" if name == "bool" else name)

    def empty(self, shape: Shape, dtype: str, gpu: int) -> Any:
        return self.mx.zeros(shape, self.dtype(dtype))

    def full(self, shape: Shape, dtype: str, gpu: int, value: float) -> Any:
        return self.mx.full(shape, self.mx.array(value).astype(self.dtype(dtype)))

    def contiguous(self, array: Any) -> Any:
        return self.mx.contiguous(array)

    def has_cuda(self) -> bool:
        return hasattr(self.mx, "cuda") and bool(self.mx.cuda.is_available())

    def allow_eager_kernels(self) -> None:
        """Only MLX's GPU builds have a graph node for a kernel. Elsewhere one
        has to run at once, which mx.compile would forbid."""
        if not self.has_cuda():
            self.mx.disable_compile()

    def launch(self, *call: Any) -> None:
        _mlx_recording.launch(self.mx, *call)

    def run_operation(self, *call: Any) -> list[Any]:
        return _mlx_recording.run_operation(self.mx, *call)


class Jax(Framework):
    def finish(self, result: Any) -> Any:
        jax: Any = importlib.import_module("jax")
        if of_array(result) is named("numpy"):
            return jax.device_put(result, jax.devices("cpu")[0])
        return jax.dlpack.from_dlpack(result)


_ARRAY_TYPES = {
    "mlx": ("mlx.core", "array", Mlx),
    "torch": ("torch", "Tensor", Torch),
    "cupy": ("cupy", "ndarray", CuPy),
    "numpy": ("numpy", "ndarray", NumPy),
    "jax": ("jax", "Array", Jax),
}
_frameworks: dict[str, Framework] = {"other": Framework()}
_by_type: dict[type, Framework] = {}


def named(name: str) -> Any:
    if name not in _frameworks:
        _frameworks.setdefault(name, _ARRAY_TYPES[name][2]())
    return _frameworks[name]


def of_array(array: Any) -> Framework:
    kind = type(array)
    if kind not in _by_type:
        names = (
            name
            for name, (module, attribute, _) in _ARRAY_TYPES.items()
            if isinstance(array, getattr(sys.modules.get(module), attribute, ()))
        )
        _by_type[kind] = named(next(names, "other"))
    return _by_type[kind]


def of_dtype(dtype: Any) -> Any:
    package = type(dtype).__module__.partition(".")[0]
    return named(package if package in ("mlx", "torch") else "numpy")
