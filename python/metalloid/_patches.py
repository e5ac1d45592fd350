"""Changes to other packages, which can be undone."""

import functools
from collections.abc import Callable
from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._undoings: list[Callable[[], object]] = []

    def __bool__(self) -> bool:
        return bool(self._undoings)

    def set(self, owner: Any, **values: Any) -> None:
        for name, value in values.items():
            original = getattr(owner, name, _ABSENT)
            setattr(owner, name, value)
            self.on_undo(
                functools.partial(delattr, owner, name)
                if original is _ABSENT
                else functools.partial(setattr, owner, name, original)
            )

    def on_undo(self, undo: Callable[[], object]) -> None:
        self._undoings.append(undo)

    def undo(self) -> None:
        while self._undoings:
            self._undoings.pop()()
