"""Kernel calls that autograd, a transform or a trace has to see.

A graph holds one as `torch.ops.metalloid.launch`: the tensors that it writes,
those that it only reads, its symbolic sizes, and the rest of the call as text.
"""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from .. import _core, _frameworks, _kernels
from .._core import Kernel
from .._strided import array_in, strided
from .._texture import Texture
from ..errors import ArgumentError
from . import refusal
from .state import (
    as_tensor,
    below_autograd,
    define,
    has_tangent,
    is_transformed,
    needs_gradient,
)

Tensors = list[torch.Tensor]
Launch = tuple[Kernel, tuple[Any, ...], dict[str, Any]]


class _Call(NamedTuple):
    """Its fields are what the operator takes as JSON."""

    identity: str
    is_lenient: bool
    positional: list[Any]
    keywords: dict[str, Any]

    @property
    def kernel(self) -> Kernel:
        return _kernels.find(self.identity)


@functools.lru_cache(maxsize=4096)
def _parsed(text: str) -> _Call:
    return _Call(*json.loads(text))


class _Packer:
    """Turns values into JSON, setting tensors and symbolic sizes aside."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.written: Tensors = []
        self.read: Tensors = []
        self.sizes: list[Any] = []

    def argument(self, place: int | str, value: Any) -> Any:
        if isinstance(value, Texture) and value.format is not None:
            raise self._refuse(place, value)
        if isinstance(value, strided):
            return {"strided": self.argument(place, value.array)}
        is_grid = place in ("threads", "groups", "group_size")
        if is_grid or getattr(value, "__dlpack__", None) is None:
            return self._plain(place, value)
        if place in self._kernel._written:
            if not isinstance(value, torch.Tensor):
                raise self._refuse(place, value)
            return _set_aside("written", self.written, value)
        if getattr(value.dtype, "names", None):
            return self._plain(place, value.tobytes())
        return _set_aside("read", self.read, as_tensor(value, "launch", str(place)))

    def _plain(self, place: int | str, value: Any) -> Any:
        if isinstance(value, torch.SymInt):
            return _set_aside("size", self.sizes, value)
        if isinstance(value, torch.SymFloat | torch.SymBool):
            return float(value) if isinstance(value, torch.SymFloat) else bool(value)
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, complex):
            return [value.real, value.imag]
        if isinstance(value, list | tuple):
            return [self._plain(place, item) for item in value]
        if isinstance(value, Mapping):
            return {"items": self._plain(place, list(value.items()))}
        if hasattr(value, "tolist") and not getattr(value.dtype, "names", None):
            return self._plain(place, value.tolist())
        if place in self._kernel._written:
            raise self._refuse(place, value)
        try:
            return {"bytes": memoryview(value).hex()}
        except TypeError:
            raise self._refuse(place, value) from None

    def _refuse(self, place: int | str, value: Any) -> ArgumentError:
        parameters = self._kernel.parameters
        is_known = isinstance(place, int) and place < len(parameters)
        name = parameters[int(place)].name if is_known else place
        return ArgumentError(
            f"[launch] Argument '{name}' of '{self._kernel.name}' is a "
            f"{type(value).__name__}, which PyTorch cannot trace. Give a tensor."
        )


def _set_aside(kind: str, values: list[Any], value: Any) -> dict[str, int]:
    values.append(value)
    return {kind: len(values) - 1}


def _unpacked(value: Any, lists: Mapping[str, Sequence[Any]]) -> Any:
    if isinstance(value, list):
        return [_unpacked(item, lists) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in lists:
        return lists[kind][content]
    if kind == "bytes":
        return bytes.fromhex(content)
    inner = _unpacked(content, lists)
    return strided(inner) if kind == "strided" else dict(inner)


def _run(text: str, written: Tensors, read: Tensors, sizes: list[int]) -> None:
    call = _parsed(text)
    lists: dict[str, Sequence[Any]] = {"written": written, "read": read, "size": sizes}
    call.kernel._run(
        tuple(_unpacked(call.positional, lists)),
        {name: _unpacked(value, lists) for name, value in call.keywords.items()},
        call.is_lenient,
    )


def _record(text: str, written: Tensors, read: Tensors, sizes: list[Any]) -> None:
    call = _parsed(text)
    mark = _prepare(call.kernel, written, read, call.is_lenient)
    with below_autograd():
        _operator(text, written, read, sizes)
    mark()


_operator = define(
    "launch(str call, Tensor(a!)[] written, Tensor[] read, SymInt[] sizes) -> ()",
    _run,
    lambda *_: None,
    _record,
)


def _prepare(
    kernel: Kernel, written: Tensors, read: Tensors, is_lenient: bool
) -> Callable[[], None]:
    """Refuses what autograd cannot record. Gives what records the rest."""
    subject = f"[launch] '{kernel.name}'"
    if written and has_tangent([*written, *read]):
        refusal.refuse(subject)
    leaves = [x for x in written if needs_gradient(x) and _base_of(x).is_leaf]
    results = [x for x in written if not any(x is leaf for leaf in leaves)]
    sources = [*results, *read]
    # PyTorch's own shaders may update a parameter, as an optimiser does.
    if leaves and (not is_lenient or any(map(_is_foreign_to(leaves), read))):
        raise ArgumentError(
            f"{subject} writes a leaf tensor that requires a gradient, which autograd "
            "cannot record. Call it under torch.no_grad(), or write to a copy."
        )
    return lambda: refusal.mark_written(subject, results, sources)


def _base_of(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if tensor._base is None else tensor._base


def _is_foreign_to(leaves: Tensors) -> Callable[[torch.Tensor], bool]:
    return lambda x: needs_gradient(x) and not any(x is leaf for leaf in leaves)


def _batched(info: Any, axes: Any, *arguments: Any) -> tuple[None, None]:
    """A launch for each item of the batch."""
    text, written, read, sizes = arguments
    if None in axes[1]:
        raise ArgumentError(
            f"[launch] Under vmap, '{_parsed(text).kernel.name}' would write every "
            "item of the batch to one tensor. Make that with torch.empty_like() or "
            "new_empty() from a tensor that is mapped."
        )
    batches = [x.movedim(axis, 0) for x, axis in zip(written, axes[1], strict=True)]
    for index in range(info.batch_size):
        targets = [batch[index] for batch in batches]
        items = [
            x if axis is None else x.select(axis, index)
            for x, axis in zip(read, axes[2], strict=True)
        ]
        _operator(text, targets, items, sizes)
    return None, None


torch.library.register_vmap(_operator, _batched)


def _tensors_of(launch: Launch) -> tuple[Tensors, Tensors]:
    """Those that it writes, and those that it only reads."""
    kernel, positional, keywords = launch
    written: Tensors = []
    read: Tensors = []
    for place, argument in _kernels.arguments_of(positional, keywords):
        value = array_in(argument)
        if isinstance(value, torch.Tensor):
            (written if place in kernel._written else read).append(value)
        elif isinstance(_frameworks.of_array(value), _frameworks.Mlx):
            raise ArgumentError(
                f"[launch] PyTorch is recording '{kernel.name}', but some of its "
                "arrays are MLX's. Give tensors, or call it under torch.no_grad()."
            )
    return written, read


def launch(
    kernel: Kernel,
    positional: tuple[Any, ...],
    keywords: dict[str, Any],
    is_lenient: bool,
) -> None:
    written, read = _tensors_of((kernel, positional, keywords))
    if not _core.is_traced([*written, *read]):
        mark = _prepare(kernel, written, read, is_lenient)
        kernel._run(positional, keywords, is_lenient)
        mark()
        return
    if torch._C._is_tracing():
        raise ArgumentError(
            f"[launch] torch.jit.trace would fix the grid of '{kernel.name}' for "
            "inputs of every size. Use torch.export or torch.compile."
        )
    packer = _Packer(kernel)
    call = _Call(
        _kernels.find(kernel._identity)._identity,
        is_lenient,
        [packer.argument(index, value) for index, value in enumerate(positional)],
        {name: packer.argument(name, value) for name, value in keywords.items()},
    )
    _operator(json.dumps(call), packer.written, packer.read, packer.sizes)


def record_sources(kernel: Kernel, positional: tuple[Any, ...], read: Tensors) -> None:
    """After a launch that has also read these tensors, by their addresses."""
    tensors = [each for each in read if isinstance(each, torch.Tensor)]
    _prepare(kernel, _tensors_of((kernel, positional, {}))[0], tensors, True)()


def new_output(
    inputs: Sequence[Any], shape: Any, dtype: str, value: float | None
) -> torch.Tensor:
    """A tensor that is fake if the inputs are, and mapped wherever one of them is."""
    tensors = [each for each in inputs if isinstance(each, torch.Tensor)]
    model = max(tensors, key=lambda each: each.device.type != "cpu")
    if is_transformed():
        model = torch.stack([each.new_zeros((), dtype=torch.int) for each in tensors])
    if value is None:
        return model.new_empty(shape, dtype=getattr(torch, dtype))
    return model.new_full(shape, value, dtype=getattr(torch, dtype))


def replay(launches: Sequence[Launch], run: Callable[[], None]) -> None:
    uses = [(each[0], *_tensors_of(each)) for each in launches]
    if any(_core.is_traced([*written, *read]) for _, written, read in uses):
        raise ArgumentError(
            "[replay] PyTorch cannot trace or transform a Sequence. Call its kernels "
            "one by one there."
        )
    marks = [_prepare(*use, is_lenient=False) for use in uses]
    run()
    for mark in marks:
        mark()
