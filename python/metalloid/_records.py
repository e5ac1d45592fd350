"""The layouts of NumPy's, CuPy's and ctypes' records, to compare with a struct's."""

import ctypes
import itertools
import math
from collections.abc import Iterator
from typing import Any

# A name, an offset, the name of a dtype, and a size. Both numbers count bytes.
Field = tuple[str, int, str, int]

# Past this many, only the size of a record is compared.
MOST_FIELDS = 1024

_CTYPES_RECORDS = (ctypes.Structure, ctypes.Union)
_CTYPES_KINDS = {"bhilq": "int", "BHILQP": "uint", "fd": "float"}


def _member(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _of_dtype(dtype: Any, name: str, offset: int) -> Iterator[Field]:
    element, count = dtype.base, math.prod(dtype.shape)
    if element.names is None:
        yield name, offset, element.name, count * element.itemsize
        return
    for index in range(count if element.itemsize else 0):
        own = f"{name}[{index}]" if dtype.shape else name
        for member in element.names:
            kind, at = element.fields[member][:2]
            start = offset + index * element.itemsize + at
            yield from _of_dtype(kind, _member(own, member), start)


def _of_ctype(kind: Any, name: str, offset: int) -> Iterator[Field]:
    size, element = ctypes.sizeof(kind), kind
    while issubclass(element, ctypes.Array):
        element = element._type_
    step = ctypes.sizeof(element)
    if not issubclass(element, ctypes.Structure):
        code = str(getattr(element, "_type_", "none"))
        stem = next((s for codes, s in _CTYPES_KINDS.items() if code in codes), "void")
        yield name, offset, f"{stem}{8 * step}", size
        return
    for index in range(size // step if step else 0):
        own = name if kind is element else f"{name}[{index}]"
        for base in reversed(element.__mro__):
            for member, inner, *bits in vars(base).get("_fields_", ()):
                start = offset + index * step + getattr(base, member).offset
                if bits:
                    yield "", start, "void", ctypes.sizeof(inner)
                else:
                    yield from _of_ctype(inner, _member(own, member), start)


def fields_of(layout: Any) -> list[Field] | None:
    """Takes an array's dtype, or else its type.

    Returns:
        None for opaque bytes, which fit anything, and an empty list where only
        the size is known.
    """
    if isinstance(layout, type):
        while issubclass(layout, ctypes.Array):
            layout = layout._type_
        if not issubclass(layout, _CTYPES_RECORDS):
            return []
        found = _of_ctype(layout, "", 0)
    elif getattr(layout, "names", None) is None:
        return None
    else:
        found = _of_dtype(layout, "", 0)
    fields = list(itertools.islice(found, MOST_FIELDS + 1))
    return fields if len(fields) <= MOST_FIELDS else []
