"""mx.fast.metal_kernel, for the arrays of any framework."""

import functools
import math
import operator
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from . import _core, _frameworks, _mlx_cuda
from ._compile import Math, compile
from ._core import CheckReport, Kernel
from ._frameworks import HOST, Allocator, Framework, Mlx, Torch
from ._kernels import is_compiling
from ._mlx_call import (
    Call,
    Input,
    as_list,
    framework_for,
    read_call,
    read_input,
    refuse,
    unwrapped,
)
from ._mlx_recording import without_gradient
from ._mlx_source import KernelText, Specialization, checked_name, include_dirs
from ._mlx_writes import Target, other_references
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
    if "mlx.core" in sys.modules and not is_compiling():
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


def _compile(
    text: KernelText, call: Specialization, math_mode: Math, device: str
) -> Kernel:
    library = compile(text.whole_file(call), device, include_dirs(), math=math_mode)
    return library[text.entry]


# Keyed by the whole text: clients reuse names, and remake kernels in loops.
_compile_once = functools.lru_cache(maxsize=4096)(_compile)


def from_recipe(recipe: tuple[Any, ...]) -> "MetalKernel":
    """A kernel again, from the plain values that a compiled graph holds."""
    name, math_mode, must_be_dense, *text = recipe
    return MetalKernel(name, KernelText(*text), math_mode, must_be_dense)


class _Launch(NamedTuple):
    """All of a call but its inputs, worked out."""

    kernel: Kernel
    grid: dict[str, Any]
    #: Shapes, strides and ranks, each with its place among the arguments.
    layouts: list[tuple[int, Any]]
    allocators: list[Allocator]

    def arguments(self, inputs: Sequence[Any], outputs: list[Any]) -> tuple[Any, ...]:
        arguments = [*inputs, *outputs]
        for place, layout in self.layouts:
            arguments.insert(place, layout)
        return tuple(arguments)


class MetalKernel:
    """What `metal_kernel` returns."""

    def __init__(
        self, name: str, text: KernelText, math_mode: Math, must_be_dense: bool
    ) -> None:
        self.name = name
        self._text = text
        self._math_mode = math_mode
        self._must_be_dense = must_be_dense
        self._recipe = (name, math_mode, must_be_dense, *text.fields())
        self._kernels: dict[tuple[Specialization, str], Kernel] = {}
        # Made on first use, since torch.compile may be reading this constructor.
        self._repeats: _core.RepeatedCalls | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return from_recipe, (self._recipe,)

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
        if is_compiling():
            from ._pytorch import dynamo

            keywords = {
                "inputs": inputs,
                "output_shapes": output_shapes,
                "output_dtypes": output_dtypes,
                "grid": grid,
                "threadgroup": threadgroup,
                "template": template,
                "init_value": init_value,
                "verbose": verbose,
                "stream": stream,
                "use_optimal_threadgroups": use_optimal_threadgroups,
            }
            if dynamo.can_take(keywords):
                return dynamo.call_metal_kernel(self._recipe, keywords)
        settings = (
            output_shapes,
            output_dtypes,
            grid,
            threadgroup,
            template,
            init_value,
            verbose,
            use_optimal_threadgroups,
        )
        repeats = self._repeats
        outputs = repeats.run(inputs, settings) if repeats and stream is None else None
        return outputs or self._call(inputs, settings, stream)

    def _call(self, given: Any, settings: tuple[Any, ...], stream: Any) -> list[Any]:
        text = self._text
        values = as_list(given, "inputs", len(text.input_names))
        # Each is in the caller's list and in ours.
        are_temporary = [other_references(values, at) <= 1 for at in range(len(values))]
        values = list(map(unwrapped, values))
        call = read_call(len(text.output_names), *settings)
        framework = framework_for(values, settings[1][0])
        if not isinstance(framework, Mlx):
            with framework.on_stream(stream):
                return self._run(framework, call, values, settings)
        targets, read = [], []
        for at, (name, value) in enumerate(zip(text.input_names, values, strict=True)):
            if not text.writable_inputs[at]:
                read.append(value)
            elif isinstance(value, framework.mx.array):
                subject = f"[metal_kernel] Argument '{name}' is written in place, but"
                targets.append(Target(value, subject, are_temporary[at]))
        run = functools.partial(self._run, framework, call, values, None)
        # MLX's node would write to its own copy of any other array.
        writes_only_mlx = len(targets) == sum(text.writable_inputs)
        if writes_only_mlx and _mlx_cuda.is_in_use(framework, stream):
            run = functools.partial(self._add_to_graph, framework, values, call, stream)
            if not targets:
                return run()
        subject = f"[metal_kernel] '{self.name}'"
        return without_gradient(framework.mx, subject, run, read, targets)

    def _run(
        self,
        framework: Framework,
        call: Call,
        values: Sequence[Any],
        settings: tuple[Any, ...] | None,
    ) -> list[Any]:
        """With `settings`, the launch is kept for the calls that repeat it."""
        text = self._text
        inputs = [
            read_input(value, name, is_written, self._must_be_dense)
            for value, name, is_written in zip(
                values, text.input_names, text.writable_inputs, strict=True
            )
        ]
        gpu = max((each.gpu for each in inputs), default=HOST)
        own = [
            at for at, x in enumerate(values) if _frameworks.of_array(x) is framework
        ]
        if not own:
            gpu = max(gpu, framework.default_gpu())
        host = os.environ.get("METALLOID_DEVICE") or "cpu"
        device = host if gpu == HOST else _frameworks.device_name(gpu)
        kernel = self._kernel_for(inputs, call, device)
        place = next((at for at in own if inputs[at].gpu == gpu), None)
        model = None if place is None else values[place]
        is_traced = _core.is_traced(values)
        forms = zip(call.output_shapes, call.output_dtypes, strict=True)
        allocators = [
            framework.traced_allocator(values, shape, dtype, call.init_value)
            if is_traced and isinstance(framework, Torch)
            else framework.allocator(model, shape, dtype, gpu, call.init_value)
            for shape, dtype in forms
        ]
        grid = _grid_keywords(kernel, call)
        launch = _Launch(kernel, grid, self._layouts(inputs), allocators)
        passed = [each.value for each in inputs]
        outputs = [allocate(model) for allocate in allocators]
        self._launch(framework, launch, call, launch.arguments(passed, outputs))
        results = [framework.finish(output) for output in outputs]
        is_direct = all(map(operator.is_, [*passed, *outputs], [*values, *results]))
        if settings and place is not None and is_direct and not call.verbose:
            self._repeats = self._repeats or _core.RepeatedCalls()
            self._repeats.keep(values, settings, launch, place)
        return results

    def _launch(
        self,
        framework: Framework,
        launch: _Launch,
        call: Call,
        arguments: tuple[Any, ...],
    ) -> None:
        def run() -> None:
            if isinstance(framework, Mlx):
                # _call() has seen to MLX's arrays.
                launch.kernel._run(arguments, launch.grid, True)
            else:
                launch.kernel._launch_leniently(*arguments, **launch.grid)

        if _core.checks_every_launch():
            _core.call_with_outputs(self._outputs_to_write(call), run)
        else:
            run()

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
            warnings.warn(_NOT_CHECKED, KernelWarning, stacklevel=4)
        inputs, gpu = _mlx_cuda.read_inputs(mlx, values, stream)
        kernel = self._kernel_for(inputs, call, f"cuda:{gpu}")
        launch = _Launch(
            kernel, _grid_keywords(kernel, call), self._layouts(inputs), []
        )
        plan = kernel._plan_leniently(**launch.grid)
        arguments = launch.arguments([each.value for each in inputs], [])
        return _mlx_cuda.add_node(mlx, kernel, plan, arguments, call, stream)

    def _kernel_for(self, inputs: list[Input], call: Call, device: str) -> Kernel:
        forms = tuple(each.form for each in inputs)
        is_reversed = any(step < 0 for each in inputs for step in each.strides)
        specialization = Specialization(
            forms, call.output_dtypes, call.template, is_reversed
        )
        if call.verbose:
            source = self._text.without_helpers(specialization)
            print(f"Generated source code for `{self.name}`:\n```\n{source}```")
        key = specialization, device
        if key not in self._kernels:
            # An included file may have changed since another kernel read it.
            make = _compile if self._text.reads_files else _compile_once
            self._kernels[key] = make(
                self._text, specialization, self._math_mode, device
            )
        return self._kernels[key]

    def _layouts(self, inputs: list[Input]) -> list[tuple[int, Any]]:
        layouts: list[tuple[int, Any]] = []
        for index, (each, parts) in enumerate(
            zip(inputs, self._text.layouts, strict=True)
        ):
            for part in parts if each.shape else ():
                layouts.append((index + 1 + len(layouts), each.layout(part)))
        return layouts


class _CheckedKernel(MetalKernel):
    """Makes a report where the original would launch."""

    def __init__(self, original: MetalKernel, options: dict[str, Any]) -> None:
        vars(self).update(vars(original))
        self._repeats = None
        self._options = options
        self.reports: list[CheckReport] = []

    def _launch(
        self,
        framework: Framework,
        launch: _Launch,
        call: Call,
        arguments: tuple[Any, ...],
    ) -> None:
        outputs = self._outputs_to_write(call)
        self.reports.append(
            launch.kernel._check_leniently(
                *arguments, **launch.grid, outputs=outputs, **self._options
            )
        )

    def _add_to_graph(
        self, mlx: Mlx, values: Sequence[Any], call: Call, stream: Any
    ) -> list[Any]:
        raise ArgumentError(_NOT_CHECKED)


def _grid_keywords(kernel: Kernel, call: Call) -> dict[str, Any]:
    if call.has_whole_groups:
        total = math.prod(call.grid)
        size = kernel.plan(threads=total, group_size="auto").group_size[0]
        return {"groups": -(-total // size), "group_size": size}
    if call.threadgroup is None:
        return {"threads": call.grid, "group_size": "auto"}
    # A symbolic size is made concrete only where it cuts the group.
    cut = tuple(
        size if length >= size else max(int(length), 1)
        for size, length in zip(call.threadgroup, call.grid, strict=True)
    )
    if cut != call.threadgroup:
        # MLX tests the group against the limit before it cuts it to the grid.
        kernel._plan_leniently(threads=call.grid, group_size=call.threadgroup)
    return {"threads": call.grid, "group_size": cut}
