"""A pytest plugin that answers a package's test for macOS, in its modules alone."""

import importlib
import platform
import sys
from types import SimpleNamespace


def pytest_addoption(parser):
    parser.addoption("--as-on-a-mac", action="append", default=[], metavar="MODULE")


def pytest_sessionstart(session):
    answers = {
        sys: {"platform": "darwin"},
        platform: {"system": lambda: "Darwin", "machine": lambda: "arm64"},
    }
    for name in session.config.getoption("as_on_a_mac"):
        names = vars(importlib.import_module(name))
        for module, changes in answers.items():
            if names.get(module.__name__) is module:
                names[module.__name__] = SimpleNamespace(**vars(module) | changes)
