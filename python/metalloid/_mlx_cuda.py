"""A kernel as a lazy node of MLX's graph, for MLX's CUDA build.

The cubin and geometry are tested through CUDA's driver. This file itself has
not been run under MLX's CUDA build.
"""

import math
from collections.abc import Sequence
from typing import Any

from . import _core
from ._core import Kernel, Plan
from ._frameworks import Mlx
from ._mlx_call import Call, Input


def _device_of(mlx: Mlx, stream: Any) -> Any:
    if stream is None:
        return mlx.mx.default_device()
    if isinstance(stream, mlx.mx.DeviceType):
        return mlx.mx.Device(stream)
    return getattr(stream, "device", stream)


def is_in_use(mlx: Mlx, stream: Any) -> bool:
    return mlx.has_cuda() and _device_of(mlx, stream).type == mlx.mx.gpu


def read_inputs(
    mlx: Mlx, values: Sequence[Any], stream: Any
) -> tuple[list[Input], int]:
    """Also gives the GPU's number. Nothing is evaluated, so real strides are
    not known: every input is made row-major, and described as such."""
    mx = mlx.mx
    device = _device_of(mlx, stream)
    gpus = range(mx.device_count(mx.gpu)) if hasattr(mx, "device_count") else ()
    gpu = next((n for n in gpus if mx.Device(mx.gpu, n) == device), 0)
    inputs = []
    for value in values:
        array = value if isinstance(value, mx.array) else mx.array(value)
        dtype = _core.dtype_name(array.dtype, "metal_kernel", "inputs")
        shape = tuple(array.shape)
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        inputs.append(Input(array, dtype, shape, strides, gpu))
    return inputs, gpu


def add_node(
    mlx: Mlx,
    kernel: Kernel,
    plan: Plan,
    arguments: Sequence[Any],
    call: Call,
    stream: Any,
) -> list[Any]:
    mx = mlx.mx
    dtypes = [mlx.dtype(name) for name in call.output_dtypes]
    if plan.total_threads == 0:
        return [
            mlx.full(shape, dtype, 0, call.init_value or 0)
            for shape, dtype in zip(call.output_shapes, call.output_dtypes, strict=True)
        ]
    parameters = kernel.parameters[: len(arguments)]
    arrays = [
        value
        if isinstance(value, mx.array)
        else mx.array(value, mlx.dtype(str(parameter.dtype)))
        for value, parameter in zip(arguments, parameters, strict=True)
    ]
    # MLX orders nodes by what they output, so it cannot see a write in place.
    writes_inputs = not kernel._written.isdisjoint(range(len(arguments)))
    if writes_inputs:
        # The caller has given each that is written dense memory of its own.
        mx.eval(arrays)
        mx.synchronize()
    sizes = [array.nbytes for array in arrays] + [
        math.prod(shape) * output.element_size_bytes
        for shape, output in zip(
            call.output_shapes, kernel.parameters[len(arrays) :], strict=True
        )
    ]
    launch = _core.export_launch(
        kernel, plan, may_alias=writes_inputs, sizes_bytes=sizes
    )
    outputs: list[Any] = mx.fast.precompiled_cuda_kernel(
        name=launch.symbol,
        compiled_source=launch.cubin,
        inputs=arrays,
        output_shapes=call.output_shapes,
        output_dtypes=dtypes,
        scalars=launch.scalars,
        grid=launch.threads,
        threadgroup=launch.block_size,
        init_value=call.init_value,
        ensure_row_contiguous=True,
        stream=stream,
    )
    kernel._count_launch()
    if writes_inputs:
        mx.eval(outputs)
    return outputs
