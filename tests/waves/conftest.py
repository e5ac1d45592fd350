import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "waves"


def pytest_collect_file(parent):
    """Lets the test modules import the example, and the package that it needs."""
    config = parent.config
    build = config.rootpath / (config.getoption("--build-dir") or "build")
    for folder in (str(EXAMPLE), str(build / "python")):
        if folder not in sys.path:
            sys.path.insert(0, folder)


@pytest.fixture(scope="session")
def run_python():
    """Runs a script in another process, after the words of `launcher` if any."""

    def run(*arguments, launcher=(), **variables):
        package = Path(sys.modules["metalloid"].__file__).parents[1]
        path = os.pathsep.join(map(str, [EXAMPLE, package]))
        return subprocess.run(
            [*launcher, sys.executable, *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": path, **variables},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    return run


@pytest.fixture
def run_scene(run_python, tmp_path):
    """The results of scene.py as a program."""

    def run(*arguments, **options):
        saved = tmp_path / "results.npz"
        done = run_python(HERE / "scene.py", saved, *arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return dict(np.load(saved))

    return run
