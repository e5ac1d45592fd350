import sys


def pytest_collect_file(parent):
    """These tests import the package as they are collected."""
    config = parent.config
    build = config.rootpath / (config.getoption("--build-dir") or "build") / "python"
    if (build / "metalloid").is_dir() and str(build) not in sys.path:
        sys.path.insert(0, str(build))
