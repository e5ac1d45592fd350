"""What a library says about its kernels."""

from dataclasses import dataclass, field
from pathlib import Path


class Unavailable(Exception):
    """The library's sources are not on this machine. Says how to get them."""


@dataclass(frozen=True)
class Source:
    """A translation unit: MSL text, or the path of a file."""

    code: str | Path
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[tuple[str, object], ...] = ()
    math: str = "safe"


@dataclass(frozen=True)
class Instance:
    """One kernel, with values for its function constants by name or index."""

    source: Source
    name: str
    template: str
    constants: tuple[tuple[str | int, object], ...] = ()
    # Where the template is not valid C++: the error that it must be refused with.
    fault: str = field(default="", kw_only=True)
