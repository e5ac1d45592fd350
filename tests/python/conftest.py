import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def ml(build_dir):
    """The package from the CMake build, or else an installed one."""
    if (build_dir / "python" / "metalloid").is_dir():
        sys.path.insert(0, str(build_dir / "python"))
    return importlib.import_module("metalloid")


@pytest.fixture(scope="session")
def lib(ml):
    return ml.load(Path(__file__).with_name("kernels.metal"), "cpu")


@pytest.fixture(scope="session")
def gpu(ml):
    if "cuda:0" not in ml.devices():
        pytest.skip("There is no NVIDIA GPU here.")
    return "cuda:0"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def mx():
    return pytest.importorskip("mlx.core")


@pytest.fixture(scope="session")
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture(params=["MLX's", "ours"])
def helpers(ml, monkeypatch, request):
    """Gives a metal_kernel the installed MLX's headers, or our own in their place."""
    if request.param == "ours":
        monkeypatch.setattr(ml._mlx_source, "include_dirs", tuple)
    elif not ml._mlx_source.include_dirs():
        pytest.skip("MLX is not installed.")
    ml._metal_kernel._compile_once.cache_clear()
    yield
    ml._metal_kernel._compile_once.cache_clear()


class Arrays:
    """Moves NumPy's arrays to one framework and device, and back."""

    def __init__(self, name, put, get):
        self.name, self.put, self.get = name, put, get


@pytest.fixture(params=["numpy", "torch", "mlx", "torch-cuda", "cupy"])
def arrays(request):
    name = request.param
    if name == "numpy":
        return Arrays(name, np.array, np.array)
    if name == "mlx":
        return Arrays(name, request.getfixturevalue("mx").array, np.array)
    if name == "cupy":
        cupy = request.getfixturevalue("cupy")
        return Arrays(name, cupy.array, cupy.asnumpy)
    device = request.getfixturevalue("gpu") if name == "torch-cuda" else "cpu"
    torch = request.getfixturevalue("torch")
    return Arrays(
        name, lambda x: torch.tensor(x, device=device), lambda x: x.cpu().numpy()
    )


@pytest.fixture
def random():
    generator = np.random.default_rng(7)
    return lambda *shape: generator.standard_normal(shape).astype(np.float32)


@pytest.fixture
def python(ml, tmp_path):
    """Runs another interpreter, in a folder of its own, and gives its output."""
    root = str(Path(ml.__file__).parents[1])
    path = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))

    def run(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": path, "METALLOID_DEVICE": "cpu"},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(params=["cpu", "cuda"])
def mps(request, ml, torch):
    """Stands "mps" on each device in turn, and gives that device's name."""
    if sys.platform != "linux":
        pytest.skip("Our mps device stands in only on Linux.")
    hardware = request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"
    ml.torch.install(hardware)
    yield hardware
    ml.torch.uninstall()
