"""The Python side of `Kernel` and `Library`: what a traced graph needs of them.

The extension imports this file as it loads.
"""

import itertools
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from .errors import ArgumentError

if TYPE_CHECKING:
    from ._core import Kernel, Library

_living: "weakref.WeakKeyDictionary[Kernel, str]" = weakref.WeakKeyDictionary()
# A graph holds only a kernel's identity, and may outlive its Library.
_in_graphs: "dict[str, Kernel]" = {}
libraries: "weakref.WeakValueDictionary[int, Library]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


def enrol_library(library: "Library") -> None:
    library._number = next(_numbers)
    libraries[library._number] = library


def enrol(kernel: "Kernel", identity: str, is_written: Sequence[bool]) -> None:
    kernel._identity = _living[kernel] = identity
    places = [index for index, flag in enumerate(is_written) if flag]
    names = [kernel.parameters[index].name for index in places]
    kernel._written = frozenset([*places, *names])


def find(identity: str) -> "Kernel":
    """The kernel that a graph names. It is kept from then on."""
    if identity not in _in_graphs:
        for reference in _living.keyrefs():
            if (kernel := reference()) is not None and kernel._identity == identity:
                return _in_graphs.setdefault(identity, kernel)
        raise ArgumentError(
            f"[launch] The graph calls the kernel {identity}, which this process has "
            "not compiled. Compile the same source with the same options first."
        )
    return _in_graphs[identity]


def arguments_of(
    positional: Sequence[Any], keywords: Mapping[str, Any]
) -> Iterator[tuple[int | str, Any]]:
    """A call's values, each with its position or keyword."""
    yield from enumerate(positional)
    yield from keywords.items()


def is_compiling() -> bool:
    """Whether torch.compile is reading this code, rather than Python running it."""
    torch = sys.modules.get("torch")
    return torch is not None and bool(torch.compiler.is_dynamo_compiling())


def look_up(library: "Library", name: str, /) -> "Kernel":
    """The kernel of that name."""
    if is_compiling():
        from ._pytorch import dynamo

        identity = dynamo.identity_of(library._number, name)
        return cast("Kernel", dynamo.NamedKernel(identity))
    return library.kernel(name)


def call(kernel: "Kernel", /, *arguments: Any, **keywords: Any) -> None:
    """Launches the kernel where its arrays live."""
    if is_compiling():
        from ._pytorch import dynamo

        if dynamo.can_take((arguments, keywords), bytes):
            return dynamo.launch(kernel._identity, arguments, keywords)
    return kernel._launch(*arguments, **keywords)
