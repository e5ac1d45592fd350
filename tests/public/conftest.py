import importlib
import sys

import pytest


@pytest.fixture(scope="session")
def ml(build_dir):
    sys.path.insert(0, str(build_dir / "python"))
    return importlib.import_module("metalloid")
