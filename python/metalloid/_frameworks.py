"""What differs between the libraries that arrays come from. Each is imported
only once one of its own arrays or dtypes has been seen."""

import contextlib
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import _core
from .errors import ArgumentError, Error

HOST = -1
METAL = 1 << 20
Shape = tuple[int, ...]
Run = Callable[[Sequence[Any]], list[Any]]


class GradientError(Error, ValueError, NotImplementedError):
    """A gradient was asked of a kernel, which has none of its own."""


def refuse_gradient(subject: str, remedy: str) -> NoReturn:
    raise GradientError(
        f"{subject} has no gradient of its own. Give it one with {remedy}, or stop "
        "the gradient at its inputs."
    )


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

    def without_gradient(
        self, subject: str, run: Run, inputs: Sequence[Any]
    ) -> list[Any]:
        """`run(inputs)`. A gradient through it raises an error about `subject`."""
        return run(inputs)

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
        self._function: Any = None

    def _options(self, dtype: str, gpu: int) -> dict[str, Any]:
        device = {HOST: "cpu", METAL: "mps"}.get(gpu, gpu)
        return {"dtype": getattr(self.torch, dtype), "device": device}

    def empty(self, shape: Shape, dtype: str, gpu: int) -> Any:
        return self.torch.empty(shape, **self._options(dtype, gpu))

    def full(self, shape: Shape, dtype: str, gpu: int, value: float) -> Any:
        return self.torch.full(shape, value, **self._options(dtype, gpu))

    def contiguous(self, array: Any) -> Any:
        return array.contiguous()

    def resolved(self, array: Any) -> Any:
        return array.resolve_conj().resolve_neg()

    def default_gpu(self) -> int:
        return self.mps_gpu

    def without_gradient(
        self, subject: str, run: Run, inputs: Sequence[Any]
    ) -> list[Any]:
        if not any(getattr(x, "requires_grad", False) for x in inputs):
            return run(inputs)
        if self._function is None:
            self._function = self._make_function()
        return list(self._function.apply(subject, run, *inputs))

    def _make_function(self) -> type:
        def forward(context: Any, subject: str, run: Run, *inputs: Any) -> Any:
            context.subject = subject
            return tuple(run(inputs))

        def backward(context: Any, *_: Any) -> NoReturn:
            refuse_gradient(context.subject, "torch.autograd.Function")

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        return type("MetalKernel", (self.torch.autograd.Function,), methods)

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

    def without_gradient(
        self, subject: str, run: Run, inputs: Sequence[Any]
    ) -> list[Any]:
        def refuse(*_: Any) -> NoReturn:
            refuse_gradient(subject, "mx.custom_function")

        traced = [x for x in inputs if isinstance(x, self.mx.array)]
        try:
            self.mx.eval(traced)
        except ValueError as error:
            if "transformations" not in str(error):
                raise
            raise ArgumentError(
                f"{subject} has to run at once, but its inputs have no values under "
                "mx.compile or mx.vmap. Call mx.disable_compile() first, or loop in "
                "place of mx.vmap."
            ) from error
        # Without this, MLX would take the results for constants.
        function = self.mx.custom_function(lambda *_: run(inputs))
        function.vjp(refuse)
        function.jvp(refuse)
        return list(function(*traced))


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
