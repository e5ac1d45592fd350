"""Numbers, argument layouts and code books, read from ggml's own headers."""

import functools
import re

import numpy as np

from .sources import text_of

C_TYPES = {"int": "int32", "size_t": "uint64", "float": "float32"}


def dtype_of(c_type):
    return np.dtype(C_TYPES.get(c_type, c_type.removesuffix("_t")))


def macro(name):
    return int(re.search(rf"#define {name}\s+(\d+)", text_of("ggml-metal-impl.h"))[1])


@functools.cache
def layout_of(struct):
    body = re.search(rf"\{{([^{{}}]*)\}}\s*{struct};", text_of("ggml-metal-impl.h"))[1]
    members = re.findall(r"(\w+)\s+(\w+)(?:\[(\d+)\])?;", body)
    return np.dtype(
        [(name, dtype_of(type_), (int(n),) if n else ()) for type_, name, n in members],
        align=True,
    )


def packed(struct, values):
    """The struct's bytes. Members with no value are zero, as in a C initialiser."""
    record = np.zeros((), layout_of(struct))
    for name in values.keys() & set(record.dtype.names):
        record[name] = values[name]
    return record.tobytes()


@functools.cache
def code_book(name):
    """A table whose entries are rows of signed bytes."""
    type_, body = re.search(
        rf"GGML_TABLE_BEGIN\((\w+), {name}, \w+\)(.*?)GGML_TABLE_END",
        text_of("ggml-common.h"),
        re.DOTALL,
    ).groups()
    entries = [int(word, 0) for word in re.findall(r"-?\w+", body)]
    return np.array(entries, dtype_of(type_)).view(np.int8).reshape(len(entries), -1)
