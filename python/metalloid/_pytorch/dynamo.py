"""Our calls under torch.compile, which cannot read the extension's code.

Each becomes one node that names its kernel by plain values. The node is then run
on fake tensors, and takes the way of any other traced call.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch

from .. import _kernels
from .._core import Kernel
from .._metal_kernel import from_recipe
from .._strided import array_in, strided
from .._texture import Texture
from ..torch._compile_shader import ShaderKernel
from ..torch._reports import Reports
from . import operations

F = TypeVar("F", bound=Callable[..., Any])

_in_graph: Callable[[F], F] = torch.compiler.allow_in_graph
_run_while_compiling: Callable[[F], F] = torch.compiler.assume_constant_result
_PLAIN = (bool, int, float, complex, str, type(None), torch.dtype)


def can_take(value: Any, *more: type) -> bool:
    """Whether it has tensors, and nothing that a graph cannot hold."""
    leaves = _leaves(value)
    return any(isinstance(leaf, torch.Tensor) for leaf in leaves) and all(
        isinstance(leaf, (torch.Tensor, *_PLAIN, *more)) for leaf in leaves
    )


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in _leaves(item)]
    # A graph would lose a texture's format.
    return [value if isinstance(value, Texture) else array_in(value)]


@_run_while_compiling
def identity_of(library: int, name: str) -> str:
    kernel = _kernels.libraries[library].kernel(name)
    return _kernels.find(kernel._identity)._identity


class NamedKernel:
    """What `library[name]` gives in compiled code, which cannot hold a new Kernel."""

    def __init__(self, identity: str) -> None:
        self._identity = identity

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        _kernels.call(cast(Kernel, self), *arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(_kernels.find(self._identity), name)


def launch(identity: str, positional: Any, keywords: dict[str, Any]) -> None:
    packed = [_packed(value) for value in (*positional, *keywords.values())]
    _launch(identity, packed, list(keywords))


@_run_while_compiling
def _hex(data: bytes) -> str:
    return data.hex()


def _packed(value: Any) -> tuple[str, Any]:
    if isinstance(value, bytes):
        return "bytes", _hex(value)
    return "strided" if isinstance(value, strided) else "plain", array_in(value)


@_in_graph
def _launch(identity: str, packed: Any, names: Any) -> None:
    makers: Any = {"bytes": bytes.fromhex, "strided": strided, "plain": lambda x: x}
    values = [makers[kind](value) for kind, value in packed]
    count = len(values) - len(names)
    keywords = dict(zip(names, values[count:], strict=True))
    _kernels.find(identity)(*values[:count], **keywords)


@_in_graph
def launch_shader(
    identity: str, is_for_mps: bool, positional: Any, keywords: Any
) -> None:
    ShaderKernel(_kernels.find(identity), Reports(), is_for_mps)(
        *positional, **keywords
    )


@_in_graph
def call_metal_kernel(recipe: Any, keywords: Any) -> list[Any]:
    return from_recipe(recipe)(**keywords)


@_in_graph
def run_operation(name: str, inputs: Any, outputs: Any, settings: Any) -> list[Any]:
    return operations.run(name, dict(inputs), dict(outputs), dict(settings))
