"""Each way of installing runs a kernel from a fresh environment."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

DROP_IN = """
import metalloid as ml, numpy as np
k = ml.metal_kernel("one", ["x"], ["y"], "y[0] = ceildiv(x, 2);")
print(k(inputs=[7], output_shapes=[()], output_dtypes=[np.int32],
        grid=(1, 1, 1), threadgroup=(1, 1, 1))[0], ml.__file__)
"""


IN_A_BARE_TREE = """
import glob
assert not glob.glob("/usr/lib/llvm*") + glob.glob("/usr/lib/gcc")
assert all("python" in program for program in glob.glob("/usr/bin/*"))
"""

# What any Linux has. NumPy needs the last.
SYSTEM_LIBRARIES = re.compile(
    r"ld-linux|lib(c|m|dl|rt|util|pthread|stdc\+\+|gcc_s|python3[\d.]*|z)\.so"
)


@pytest.fixture
def run(tmp_path, build_dir):
    kept = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    kept |= {"TMPDIR": str(tmp_path), "METALLOID_DEVICE": "cpu"}
    kept["METALLOID_CACHE"] = "0"
    # With the same compiler, and the same paths relative to the build folder,
    # ccache hands out the objects of the checkout's own build.
    if shutil.which("ccache"):
        settings = (build_dir / "CMakeCache.txt").read_text("utf-8")
        kept["CXX"] = re.search(r"CMAKE_CXX_COMPILER:\w+=(.*)", settings)[1]
        kept["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"

    def output_of(*command, source_root=tmp_path):
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env={**kept, "CCACHE_BASEDIR": str(source_root)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return output_of


@pytest.fixture
def install_and_use(run, tmp_path, pytestconfig):
    def check(*requirement):
        programs = tmp_path / "fresh" / "bin"
        run(sys.executable, "-m", "venv", programs.parent)
        run(programs / "pip", "install", "--no-compile", *requirement)
        readme = (pytestconfig.rootpath / "README.md").read_text("utf-8")
        example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
        assert f"# {run(programs / 'python', '-c', example)}" in example
        assert run(programs / "python", "-c", DROP_IN).startswith(f"4 {tmp_path}")
        assert "cpu" in run(programs / "metalloid", "devices")

    return check


def bare_tree(run, environment):
    """A command's start that hides all but Python and the environment's packages."""
    python = (environment / "bin" / "python").resolve()
    standard_library = Path(sysconfig.get_path("stdlib"))
    modules = environment.glob("lib/*/site-packages/numpy/_core/_multiarray_umath*.so")
    needed = set(re.findall(r"(/\S+) \(0x", run("ldd", python, *modules)))
    libraries = [path for path in needed if SYSTEM_LIBRARIES.match(Path(path).name)]
    command = ["bwrap", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in (python, standard_library, environment, *libraries):
        command += ["--ro-bind", path, path]
    (packages,) = environment.glob("lib/*/site-packages")
    settings = ("--setenv", "PYTHONPATH", packages, "--setenv", "HOME", "/tmp")
    return [*command, "--chdir", "/", "--clearenv", *settings, python]


def test_a_wheel(run, install_and_use, tmp_path, pytestconfig):
    root = pytestconfig.rootpath
    options = (
        "--no-deps",
        "--no-build-isolation",
        "--config-settings=build-dir=build-wheel",
    )
    run(sys.executable, "-m", "pip", "wheel", *options, root, source_root=root)
    (wheel,) = tmp_path.glob("metalloid-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"metalloid/py.typed", "metalloid/_core.pyi"} <= set(names)
    assert {"metalloid.pth", "metalloid/torch/backend/backing.h"} <= set(names)
    assert all(name.startswith("metalloid") for name in names)
    assert wheel.stat().st_size < 60_000_000
    install_and_use(wheel)

    if not shutil.which("bwrap"):
        pytest.skip("Hiding the compilers and LLVM needs bubblewrap.")
    python = bare_tree(run, tmp_path / "fresh")
    assert run(*python, "-c", IN_A_BARE_TREE + DROP_IN).startswith(f"4 {tmp_path}")


def test_pip_install_from_git(install_and_use, pytestconfig):
    root = pytestconfig.rootpath
    if not (root / ".git").exists():
        pytest.skip("This is no git checkout.")
    install_and_use("--config-settings=build-dir=build", f"git+{root.as_uri()}")
