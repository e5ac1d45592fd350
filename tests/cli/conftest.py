import json
import os
import subprocess

import pytest


class Program:
    """The `metalloid` binary, run in a folder of its own."""

    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "METALLOID_DEVICE": "cpu"},
            capture_output=True,
            timeout=120,
            **options,
        )
        out, error = (
            text.decode(errors="replace") for text in (done.stdout, done.stderr)
        )
        assert done.returncode == status, out + error
        return error if status != 0 and "--json" not in arguments else out

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))


@pytest.fixture
def metalloid(build_dir, tmp_path):
    return Program(build_dir / "bin" / "metalloid", tmp_path)


@pytest.fixture
def kernels(pytestconfig):
    return pytestconfig.rootpath / "tests" / "cli" / "kernels.metal"
