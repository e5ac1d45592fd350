import faulthandler
import importlib
import sys

import pytest


@pytest.fixture(scope="session")
def ml(build_dir):
    sys.path.insert(0, str(build_dir / "python"))
    return importlib.import_module("metalloid")


@pytest.fixture(scope="session", params=["cpu", "cuda:0"])
def device(ml, request):
    if request.param not in ml.devices():
        pytest.skip("There is no NVIDIA GPU here.")
    return request.param


@pytest.fixture(autouse=True)
def time_limit():
    """These tests fail by hanging, which nothing milder than an exit would end."""
    faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()
