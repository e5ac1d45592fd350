"""The checks of a pytest run, gathered from its tests and workers."""

import json
import sys
from pathlib import Path
from typing import Any

from . import _core


def _project_files(root: Path) -> list[Path]:
    names = (
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if hasattr(module, "__dict__")
    )
    paths = (Path(name).resolve() for name in names if isinstance(name, str))
    return [
        path
        for path in paths
        if path.suffix == ".py"
        and path.is_relative_to(root)
        and "site-packages" not in path.relative_to(root).parts
        and path.is_file()
    ]


def _relocate(entry: dict[str, Any], root: Path, test: tuple[Path, int]) -> None:
    """A kernel in a string is shown where the string is, or else at its test."""
    if Path(entry["shown_file"]).is_file():
        return
    code = entry["code"].strip()
    places = [
        (path, number)
        for path in (_project_files(root) if code else [])
        for number, line in enumerate(path.read_text(errors="replace").split("\n"), 1)
        if code in line
    ]
    path, line = min(places, key=lambda place: place[0] != test[0], default=test)
    entry["shown_file"], entry["shown_line"] = str(path), line


class CheckResults:
    """Summaries, as the JSON that the library makes of them."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.summaries: list[str] = []
        self._located: set[tuple[str, str]] = set()

    def take(self, test: tuple[Path, int] | None = None) -> None:
        """Adds the checks since the last call, which this test has made."""
        summary = json.loads(_core.take_check_summary())
        for entry in summary["entries"]:
            key = entry["message"].partition("\n")[0], entry["code"]
            if test is not None and key not in self._located:
                self._located.add(key)
                _relocate(entry, self.root, test)
        if summary["launches"]:
            self.summaries.append(json.dumps(summary))

    def merged(self) -> _core.CheckSummary:
        return _core.CheckSummary(self.summaries)
