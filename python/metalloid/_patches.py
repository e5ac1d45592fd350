"""Changes to other packages' attributes, which can be undone."""

from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._originals: list[tuple[Any, str, Any]] = []

    def __bool__(self) -> bool:
        return bool(self._originals)

    def set(self, owner: Any, **values: Any) -> None:
        for name, value in values.items():
            self._originals.append((owner, name, getattr(owner, name, _ABSENT)))
            setattr(owner, name, value)

    def undo(self) -> None:
        while self._originals:
            owner, name, original = self._originals.pop()
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)
