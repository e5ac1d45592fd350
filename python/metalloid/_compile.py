"""From MSL to a Library."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from . import _core
from ._core import Device, Library
from .errors import ArgumentError

Path: TypeAlias = str | os.PathLike[str]
Math: TypeAlias = Literal["safe", "relaxed", "fast"]
Defines: TypeAlias = Mapping[str, object]
Constants: TypeAlias = Mapping[Any, float | Sequence[float]]


def compile(
    source: str | bytes,
    device: Device | str | None = None,
    include_dirs: Iterable[Path] = (),
    defines: Defines | None = None,
    constants: Constants | None = None,
    math: Math = "safe",
    unchecked: bool = False,
) -> Library:
    """Reads MSL text. `library[name]` then compiles one of its kernels.

    Args:
        source: The text of a Metal file.
        device: Where launches on host arrays run; by default METALLOID_DEVICE,
            or else the CPU. Arrays on a GPU run on that GPU.
        include_dirs: Folders to search for `#include`.
        defines: Macros by name. True and None stand for 1, and False for 0.
        constants: Values of function constants, by name or index.
        math: "safe" gives IEEE results; "fast" is Metal's own default.
        unchecked: Leaves out the guards that keep a kernel within its arrays.
    """
    if isinstance(source, str):
        source = source.encode("utf-8", "replace")
    if not isinstance(source, bytes):
        raise ArgumentError(
            f"[compile] Argument 'source' is a {type(source).__name__}. "
            "Give MSL text, or use load() for a file."
        )
    if re.fullmatch(rb"(?!//)[^\n#;]*\.metal", source):
        raise ArgumentError(
            f"[compile] Argument 'source' is '{os.fsdecode(source)}', which is a "
            "file's name. Give MSL text, or use load() for a file."
        )
    return _library(
        source, "<source>", device, include_dirs, defines, constants, math, unchecked
    )


def load(
    path: Path,
    device: Device | str | None = None,
    include_dirs: Iterable[Path] = (),
    defines: Defines | None = None,
    constants: Constants | None = None,
    math: Math = "safe",
    unchecked: bool = False,
) -> Library:
    """`compile()` for a file. `#include "..."` also looks beside it."""
    return _library(
        None, path, device, include_dirs, defines, constants, math, unchecked
    )


def _library(
    text: bytes | None,
    path: Path,
    device: Device | str | None,
    include_dirs: Iterable[Path],
    defines: Defines | None,
    constants: Constants | None,
    math: str,
    unchecked: bool,
) -> Library:
    if isinstance(include_dirs, str | os.PathLike):
        include_dirs = [include_dirs]
    if defines is not None and not isinstance(defines, Mapping):
        raise ArgumentError(
            f"[compile] Argument 'defines' is a {type(defines).__name__}. "
            "Give a dict from name to value."
        )
    return _core.make_library(
        text,
        _encoded(path, "path"),
        device,
        [_encoded(folder, "include_dirs") for folder in include_dirs],
        {str(name): _macro_text(value) for name, value in (defines or {}).items()},
        constants,
        str(math),
        bool(unchecked),
    )


def _macro_text(value: object) -> str:
    if isinstance(value, str):
        return value
    # By its text, since NumPy's bool is no bool, and #if takes `True` for 0.
    text = str(value)
    return {"True": "1", "None": "1", "False": "0"}.get(text, text)


def _encoded(path: Path, name: str) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike) or b"\0" in os.fsencode(path):
        raise ArgumentError(
            f"[compile] Argument '{name}' has {path!r}, which is no path. "
            "Give a str or a pathlib.Path."
        )
    return os.fsencode(path)
