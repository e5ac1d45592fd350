"""mx.fast.metal_kernel, for the arrays of any framework."""

import functools
import math
import numbers
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from . import _core, _frameworks, _mlx_cuda
from ._compile import Math, compile
from ._core import CheckReport, Kernel
from ._frameworks import HOST, Framework, Mlx
from ._mlx_call import (
    Call,
    Input,
    as_list,
    framework_for,
    read_input,
    read_template,
    refuse,
)
from ._mlx_source import KernelText, Specialization, checked_name
from .errors import ArgumentError, KernelWarning

_NOT_CHECKED = (
    "[check] A launch in MLX's CUDA graph cannot be checked. Run it on MLX's CPU "
    "device, or with NumPy inputs."
)


def metal_kernel(
    name: str,
    input_names: Sequence[str],
    output_names: Sequence[str],
    source: str,
    header: str = "",
    ensure_row_contiguous: bool = True,
    atomic_outputs: bool = False,
    compile_options: Mapping[str, Any] | None = None,
    input_rw_status: Sequence[bool] | None = None,
) -> "MetalKernel":
    """A kernel made from its body, as by `mx.fast.metal_kernel`.

    Nothing is compiled until it is called.

    Args:
        name: Names the kernel in errors and launch counts.
        input_names: The body's names for the inputs.
        output_names: Its names for the outputs; at least one.
        source: The body. The signature is made from the names that it uses.
        header: Text to put before the kernel.
        ensure_row_contiguous: Copy an input that is a strided view.
        atomic_outputs: Declare the outputs as `device atomic<T>*`.
        compile_options: "math_mode" is "safe" (default), "relaxed" or "fast".
        input_rw_status: For each input, whether it is written in place.
    """
    for argument, value in (("name", name), ("source", source), ("header", header)):
        if not isinstance(value, str):
            raise refuse(argument, f"is a {type(value).__name__}. Give a str.")
    inputs = _checked_names(input_names, "input_names")
    outputs = _checked_names(output_names, "output_names")
    if not outputs:
        raise refuse("output_names", "is empty. Give at least one output.")
    writable = input_rw_status or [False] * len(inputs)
    text = KernelText(
        entry="custom_kernel_" + re.sub(r"\W", "_", name, flags=re.ASCII),
        input_names=inputs,
        output_names=outputs,
        source=source,
        header=header,
        writable_inputs=tuple(
            map(bool, as_list(writable, "input_rw_status", len(inputs)))
        ),
        atomic_outputs=bool(atomic_outputs),
    )
    math_mode = _math_mode(compile_options)
    if "mlx.core" in sys.modules:
        _frameworks.named("mlx").allow_eager_kernels()
    return MetalKernel(name, text, math_mode, bool(ensure_row_contiguous))


def _checked_names(names: Sequence[str], argument: str) -> tuple[str, ...]:
    return tuple(checked_name(name, argument) for name in as_list(names, argument))


def _math_mode(options: Mapping[str, Any] | None) -> Math:
    options = {} if options is None else options
    if isinstance(options, Mapping) and set(options) <= {"math_mode"}:
        mode: Math = options.get("math_mode", "safe")
        if mode in ("safe", "relaxed", "fast"):
            return mode
    raise refuse(
        "compile_options",
        f"is {options!r}. Give a dict whose one key, 'math_mode', is 'safe', "
        "'relaxed' or 'fast'.",
    )


@functools.lru_cache(maxsize=4096)
def _compiled(
    text: KernelText, call: Specialization, math_mode: Math, device: str
) -> Kernel:
    """Keyed by the whole text: clients reuse names, and remake kernels in loops."""
    library = compile(text.whole_file(call), device, math=math_mode)
    return library[text.entry]


class MetalKernel:
    """What `metal_kernel` returns."""

    def __init__(
        self, name: str, text: KernelText, math_mode: Math, must_be_dense: bool
    ) -> None:
        self.name = name
        self._text = text
        self._math_mode = math_mode
        self._must_be_dense = must_be_dense

    def __repr__(self) -> str:
        return f"<metalloid.metal_kernel {self.name}>"

    def __call__(
        self,
        *,
        inputs: Sequence[Any],
        output_shapes: Sequence[Sequence[int]],
        output_dtypes: Sequence[Any],
        grid: Sequence[int],
        threadgroup: Sequence[int] | Literal["auto"] | None = None,
        template: Sequence[tuple[str, Any]] | None = None,
        init_value: float | None = None,
        verbose: bool = False,
        stream: Any = None,
        use_optimal_threadgroups: bool = False,
    ) -> list[Any]:
        """Runs the kernel, and returns new arrays of the kind that went in.

        Args:
            inputs: Arrays or Python numbers, one for each input name.
            output_shapes: One for each output name.
            output_dtypes: Likewise; any framework's, or their names.
            grid: The threads on each axis. Groups at its edges are partial.
            threadgroup: The size of a group, or "auto" if any will do.
            template: (name, bool | int | dtype) pairs that the body can use.
            init_value: Fills every output first.
            verbose: Prints the generated source.
            stream: A stream of the arrays' framework, instead of its current one.
            use_optimal_threadgroups: Ignores `threadgroup`, and runs the grid's
                threads on one axis, rounded up to whole groups.
        """
        count = len(self._text.output_names)
        inputs = as_list(inputs, "inputs", len(self._text.input_names))
        shapes = as_list(output_shapes, "output_shapes", count)
        dtypes = as_list(output_dtypes, "output_dtypes", count)
        if init_value is not None and not isinstance(init_value, numbers.Real):
            raise refuse("init_value", f"is {init_value!r}. Give a real number.")
        takes_any = use_optimal_threadgroups or (
            isinstance(threadgroup, str) and threadgroup == "auto"
        )
        call = Call(
            [_core.shape_of(s, "metal_kernel", "output_shapes") for s in shapes],
            tuple(_core.dtype_name(d, "metal_kernel", "output_dtypes") for d in dtypes),
            read_template(template),
            _core.size_of(grid, "metal_kernel", "grid"),
            None
            if takes_any
            else _core.size_of(threadgroup, "metal_kernel", "threadgroup"),
            bool(use_optimal_threadgroups),
            None if init_value is None else _plain_number(init_value),
            verbose,
        )
        framework = framework_for(inputs, dtypes[0])
        if isinstance(framework, Mlx) and _mlx_cuda.is_in_use(framework, stream):
            return self._add_to_graph(framework, inputs, call, stream)
        with framework.on_stream(stream):
            run = functools.partial(self._run, framework, call)
            subject = f"[metal_kernel] '{self.name}'"
            outputs: list[Any] = framework.without_gradient(subject, run, inputs)
        return outputs

    def _run(
        self, framework: Framework, call: Call, values: Sequence[Any]
    ) -> list[Any]:
        text = self._text
        inputs = [
            read_input(value, name, is_written, self._must_be_dense)
            for value, name, is_written in zip(
                values, text.input_names, text.writable_inputs, strict=True
            )
        ]
        gpu = max((each.gpu for each in inputs), default=HOST)
        if not any(_frameworks.of_array(value) is framework for value in values):
            gpu = max(gpu, framework.default_gpu())
        host = os.environ.get("METALLOID_DEVICE") or "cpu"
        device = host if gpu == HOST else _frameworks.device_name(gpu)
        kernel = self._kernel_for(inputs, call, device)
        grid = _grid_keywords(kernel, call)
        outputs = [
            framework.empty(shape, dtype, gpu)
            if call.init_value is None
            else framework.full(shape, dtype, gpu, call.init_value)
            for shape, dtype in zip(call.output_shapes, call.output_dtypes, strict=True)
        ]
        self._launch(kernel, call, [*self._arguments(inputs), *outputs], grid)
        return [framework.finish(output) for output in outputs]

    def _launch(
        self, kernel: Kernel, call: Call, arguments: list[Any], grid: dict[str, Any]
    ) -> None:
        launch = functools.partial(kernel._launch_leniently, *arguments, **grid)
        if _core.checks_every_launch():
            _core.call_with_outputs(self._outputs_to_write(call), launch)
        else:
            launch()

    def _outputs_to_write(self, call: Call) -> list[str]:
        # A kernel that works in place must still declare an output, so it may
        # have one of a single element that it never writes.
        works_in_place = any(self._text.writable_inputs)
        shapes = zip(self._text.output_names, call.output_shapes, strict=True)
        return [
            name
            for name, shape in shapes
            if call.init_value is None
            and not (works_in_place and math.prod(shape) == 1)
        ]

    def check(
        self,
        *,
        waive: Sequence[str] | None = None,
        timeout: float | None = None,
        max_threads: int | None = None,
        **call: Any,
    ) -> CheckReport:
        """Checks the launch that a call would make, as `Kernel.check` does."""
        options = {"waive": waive, "timeout": timeout, "max_threads": max_threads}
        twin = _CheckedKernel(self, options)
        twin(**call)
        return twin.reports[0]

    def _add_to_graph(
        self, mlx: Mlx, values: Sequence[Any], call: Call, stream: Any
    ) -> list[Any]:
        if _core.checks_every_launch():
            warnings.warn(_NOT_CHECKED, KernelWarning, stacklevel=3)
        inputs, gpu = _mlx_cuda.read_inputs(mlx, values, stream)
        kernel = self._kernel_for(inputs, call, f"cuda:{gpu}")
        plan = kernel._plan_leniently(**_grid_keywords(kernel, call))
        arguments = self._arguments(inputs)
        return _mlx_cuda.add_node(mlx, kernel, plan, arguments, call, stream)

    def _kernel_for(self, inputs: list[Input], call: Call, device: str) -> Kernel:
        forms = tuple(each.form for each in inputs)
        specialization = Specialization(forms, call.output_dtypes, call.template)
        if call.verbose:
            source = self._text.without_helpers(specialization)
            print(f"Generated source code for `{self.name}`:\n```\n{source}```")
        return _compiled(self._text, specialization, self._math_mode, device)

    def _arguments(self, inputs: list[Input]) -> list[Any]:
        arguments = []
        for each, parts in zip(inputs, self._text.layouts, strict=True):
            arguments.append(each.value)
            if parts and each.shape:
                arguments += [each.layout(part) for part in parts]
        return arguments


class _CheckedKernel(MetalKernel):
    """Makes a report where the original would launch."""

    def __init__(self, original: MetalKernel, options: dict[str, Any]) -> None:
        vars(self).update(vars(original))
        self._options = options
        self.reports: list[CheckReport] = []

    def _launch(
        self, kernel: Kernel, call: Call, arguments: list[Any], grid: dict[str, Any]
    ) -> None:
        outputs = self._outputs_to_write(call)
        self.reports.append(
            kernel._check_leniently(
                *arguments, **grid, outputs=outputs, **self._options
            )
        )

    def _add_to_graph(
        self, mlx: Mlx, values: Sequence[Any], call: Call, stream: Any
    ) -> list[Any]:
        raise ArgumentError(_NOT_CHECKED)


def _plain_number(number: Any) -> float:
    return int(number) if isinstance(number, numbers.Integral) else float(number)


def _grid_keywords(kernel: Kernel, call: Call) -> dict[str, Any]:
    if call.has_whole_groups:
        total = math.prod(call.grid)
        size = kernel.plan(threads=total, group_size="auto").group_size[0]
        return {"groups": -(-total // size), "group_size": size}
    if call.threadgroup is None:
        return {"threads": call.grid, "group_size": "auto"}
    cut = tuple(map(min, call.threadgroup, (max(n, 1) for n in call.grid)))
    if cut != call.threadgroup:
        # MLX tests the group against the limit before it cuts it to the grid.
        kernel._plan_leniently(threads=call.grid, group_size=call.threadgroup)
    return {"threads": call.grid, "group_size": cut}
