"""Passes the patches on to Python children, through their environment.

METALLOID_PATCH names the modules to patch. A child reads it as it starts, in
_startup/sitecustomize.py, or in metalloid.pth where its PYTHONPATH is not ours.
"""

import functools
import os
from collections.abc import Callable

_NAMES = "METALLOID_PATCH"
_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_startup")


def inherited() -> list[str]:
    return _listed(_NAMES)


def patch(module: str) -> Callable[[], None]:
    """Children get the drop-in for that module, until the result is called."""
    if module in inherited():
        return lambda: None
    _write(_NAMES, [*inherited(), module])
    _write("PYTHONPATH", [_STARTUP, *_other_paths()])
    return functools.partial(unpatch, module)


def unpatch(module: str) -> None:
    _write(_NAMES, [name for name in inherited() if name != module])
    if not inherited():
        _write("PYTHONPATH", _other_paths())


def _other_paths() -> list[str]:
    return [path for path in _listed("PYTHONPATH") if path != _STARTUP]


def _listed(variable: str) -> list[str]:
    text = os.environ.get(variable)
    return text.split(os.pathsep) if text else []


def _write(variable: str, items: list[str]) -> None:
    if items:
        os.environ[variable] = os.pathsep.join(items)
    else:
        os.environ.pop(variable, None)
