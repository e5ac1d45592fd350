"""Writes in place to MLX's arrays, which are values.

An MLX array may share its memory with others, and with work that has not been
done yet. So a write does what `x[...] = y` does: `x` alone gets the new values.
"""

import io
import re
import sys
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core
from .errors import ArgumentError

# MLX's primitives that take a part of an array, and those that show all of it.
_PARTS = {"Slice", "DynamicSlice", "Split", "Gather", "GatherAxis", "AsStrided"}
_VIEWS = {"Reshape", "Flatten", "Unflatten", "Squeeze", "ExpandDims", "Transpose"}
_VIEWS |= {"View", "Contiguous", "StopGradient", "Copy"}
_NODE = re.compile(r'\{ (\d+) \[label ="(\w+)".*\n(?:"(\w+)" -> )?')
_OUTPUT = re.compile(r'^(\d+) -> "(\w+)"', re.MULTILINE)

_written_before: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


class Target(NamedTuple):
    array: Any
    #: How an error about it starts.
    subject: str
    #: Whether nothing but the call refers to it, as to `x[:]` in `f(x[:])`.
    is_temporary: bool
    #: Whether the caller applies its strides, which a copy would change.
    is_strided: bool = False


def other_references(holder: Any, key: Any) -> int:
    """How many references `holder[key]` has, beside that one."""
    return sys.getrefcount(holder[key]) - 2


def references_of_a_call() -> int:
    """How many a caller keeps to an argument of a Python function. That depends on
    Python's version, and on whether a debugger or compiler has hooked its frames."""
    return (lambda **keywords: other_references(keywords, "x"))(x=object())


def take_ownership(mx: Any, targets: Sequence[Target], read: Sequence[Any]) -> None:
    """Gives each target memory that nothing else reads, by a copy if need be."""
    origins = [_pending_origin(mx, target.array) for target in targets]
    for target, origin in zip(targets, origins, strict=True):
        if origin == "part":
            raise _would_be_lost(target, "a slice")
    # An input that is still to be computed from a target would force a copy.
    mx.eval(read, [target.array for target in targets])
    for target in targets:
        if target.is_strided and not _core.layout_of(target.array, "launch", "x")[3]:
            raise _would_be_lost(target, "a view")
    copied = _unshare(mx, [target.array for target in targets])
    for target, origin, was_shared in zip(targets, origins, copied, strict=True):
        is_known = _written_before.get(id(target.array)) is target.array
        if was_shared and (origin == "view" or (target.is_temporary and not is_known)):
            raise _would_be_lost(target, "a view")
        _written_before[id(target.array)] = target.array


def _would_be_lost(target: Target, what: str) -> ArgumentError:
    return ArgumentError(
        f"{target.subject} is {what} of another MLX array, which a write to it would "
        "not reach. Give that array whole; or give this one a name, mx.eval() it, "
        "and assign it back after the call."
    )


def _pending_origin(mx: Any, array: Any) -> str | None:
    """Whether it is still to be taken as a "part" or a "view" of another."""
    text = io.StringIO()
    mx.export_to_dot(text, target=array)
    graph = text.getvalue()
    steps = {node: (kind, first) for node, kind, first in _NODE.findall(graph)}
    makers = {name: steps[node] for node, name in _OUTPUT.findall(graph)}
    origin, name = None, "target"
    while name in makers:
        kind, name = makers[name]
        if kind not in _VIEWS:
            return "part" if kind in _PARTS else origin
        origin = "view"
    return origin


def _unshare(mx: Any, arrays: Sequence[Any]) -> list[bool]:
    """Updates no elements of each, which MLX does in place if it can, and else on a
    copy. Gives which it copied."""
    if not arrays:
        return []
    addresses = [_core.address_of(array) for array in arrays]
    nowhere = mx.array([], mx.int32)
    # A GPU has no scatter of 64-bit elements.
    with mx.stream(mx.cpu):
        for array in (each for each in arrays if each.size != 0):
            nothing = mx.array([], array.dtype)
            array[...] = array.flatten().at[nowhere].add(nothing).reshape(array.shape)
    mx.eval(arrays)
    pairs = zip(arrays, addresses, strict=True)
    return [_core.address_of(array) != address for array, address in pairs]
