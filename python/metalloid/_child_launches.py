"""Counts the launches of Python children. Each leaves a file as it ends."""

import atexit
import contextlib
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

from ._core import launch_counts

_FOLDER = "METALLOID_LAUNCH_COUNTS"


def report_at_exit() -> None:
    if folder := os.environ.get(_FOLDER):
        atexit.unregister(_report)
        atexit.register(_report, folder)


def _report(folder: str) -> None:
    # The parent may have ended, and taken its folder along.
    with contextlib.suppress(OSError):
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
            json.dump(launch_counts(), file)
        os.rename(file.name, f"{file.name}.json")


class ChildLaunches:
    def __init__(self) -> None:
        # A process that counts has its own way to tell: a summary, or xdist's.
        atexit.unregister(_report)
        self._folder = tempfile.TemporaryDirectory(prefix="metalloid-")
        os.environ[_FOLDER] = self._folder.name

    def counts(self) -> Counter[str]:
        files = Path(self._folder.name).glob("*.json")
        return sum((Counter(json.loads(x.read_bytes())) for x in files), Counter())

    def close(self) -> None:
        os.environ.pop(_FOLDER, None)
        self._folder.cleanup()
