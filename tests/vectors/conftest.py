import importlib
import platform
import sys

import pytest

# The oldest has registers of NEON's size, and neither gathers nor masked stores.
OLDER = ["x86-64-v2"] if platform.machine() == "x86_64" else []


@pytest.fixture(scope="session")
def ml(build_dir):
    sys.path.insert(0, str(build_dir / "python"))
    return importlib.import_module("metalloid")


@pytest.fixture(params=["", *OLDER], ids=lambda name: name or "native")
def processor(request, monkeypatch):
    if request.param:
        monkeypatch.setenv("METALLOID_PROCESSOR", request.param)
    return request.param
