import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--build-dir", help="the CMake build to test (default: build)")


def build_dir_of(config):
    given = config.getoption("--build-dir")
    return Path(given).resolve() if given else config.rootpath / "build"


def pytest_configure(config):
    # Tests leave the user's own cache and tuning results alone.
    os.environ["METALLOID_CACHE_DIR"] = str(build_dir_of(config) / "kernel-cache")


def pytest_runtest_setup(item):
    is_full_run = os.environ.get("METALLOID_TEST_FULL") == "1"
    if item.get_closest_marker("slow") and not is_full_run:
        pytest.skip("Slow: set METALLOID_TEST_FULL=1 to run it.")


@pytest.fixture(scope="session")
def build_dir(pytestconfig):
    return build_dir_of(pytestconfig)
