"""Installs each drop-in when its framework is imported, and not before."""

import contextlib
import importlib
import importlib.abc
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import _children, torch
from ._core import checks_every_launch

#: Modules that are patched once they have loaded, each by a drop-in's install().
_PATCHED = {
    "mlx.core": "metalloid.mlx",
    "tinygrad": "metalloid.tinygrad",
    "torch": "metalloid.torch",
}
#: Modules that exist only on macOS, each with what stands in for it.
REPLACED = {
    "metalcompute": "metalloid.metalcompute",
    "metalcomputebabel": "metalloid.metalcompute.babel",
}

_watched: set[str] = set()


def install_on_import(names: Iterable[str] = (*_PATCHED, *REPLACED)) -> None:
    """Python children inherit this."""
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    for name in names:
        _watched.add(name)
        _children.patch(name)
        if name in _PATCHED and name in sys.modules:
            _install(name)


def install_inherited() -> None:
    known = {*_PATCHED, *REPLACED} - _watched
    install_on_import(name for name in _children.inherited() if name in known)
    importlib.import_module("metalloid._child_launches").report_at_exit()


def stop_watching(names: Iterable[str]) -> None:
    for name in names:
        _watched.discard(name)
        _children.unpatch(name)
        if name in REPLACED and sys.modules.get(name) is sys.modules.get(
            REPLACED[name]
        ):
            sys.modules.pop(name, None)


def uninstall_all() -> None:
    stop_watching([*_PATCHED, *REPLACED])
    for drop_in in _PATCHED.values():
        if drop_in in sys.modules:
            sys.modules[drop_in].uninstall()


def _install(name: str) -> None:
    drop_in = importlib.import_module(_PATCHED[name])
    getattr(drop_in, "_install_on_import", drop_in.install)()


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Any = None, target: Any = None
    ) -> ModuleSpec | None:
        if fullname not in _watched:
            return None
        others = (x for x in sys.meta_path if x is not self and hasattr(x, "find_spec"))
        specs = (finder.find_spec(fullname, path, target) for finder in others)
        spec = next((each for each in specs if each is not None), None)
        if fullname in REPLACED:
            is_real = spec and sys.platform == "darwin" and not checks_every_launch()
            return spec if is_real else ModuleSpec(fullname, _ReplacingLoader())
        if spec is not None and spec.loader is not None:
            spec.loader = _PatchingLoader(spec.loader)
        return spec


_finder = _Finder()


class _ReplacingLoader(importlib.abc.Loader):
    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = importlib.import_module(REPLACED[name])


class _PatchingLoader(importlib.abc.Loader):
    def __init__(self, loader: importlib.abc.Loader) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        is_torch = module.__name__ == "torch"
        with torch._while_importing() if is_torch else contextlib.nullcontext():
            self._loader.exec_module(module)
            _install(module.__name__)
