import pytest

MLX_CLIENT = """
import sys
import mlx.core as mx
from mlx.core.fast import metal_kernel

def twice(x):
    if not (mx.metal.is_available() and mx.default_device() == mx.gpu):
        return 2 * x
    assert mx.device_info()["max_recommended_working_set_size"] > 0
    body = "uint i = thread_position_in_grid.x; y[i] = 2 * x[i];"
    return metal_kernel("twice", ["x"], ["y"], body)(
        inputs=[x], output_shapes=[x.shape], output_dtypes=[x.dtype],
        grid=(x.size, 1, 1), threadgroup=(32, 1, 1), stream=mx.default_stream(mx.gpu),
    )[0]

if __name__ == "__main__":
    import metalloid
    y = mx.compile(twice)(mx.arange(8.0))
    has_torch = "torch" in sys.modules
    print(y.sum().item(), metalloid.launch_count(), sys.argv[1:], has_torch)
    sys.exit(3)
"""

CLIENT_TESTS = """
import mlx.core as mx
from client import twice

def test_kernel():
    assert twice(mx.ones(8)).sum() == 16

def test_nothing():
    assert mx.ones(8).sum() == 8
"""


@pytest.fixture
def client(mx, tmp_path):
    (tmp_path / "client.py").write_text(MLX_CLIENT)


@pytest.mark.parametrize("how", [["client.py"], ["-m", "client"]])
def test_python_m_runs_an_mlx_client(python, client, how):
    output = python("-m", "metalloid", *how, "--help", "a b", status=3)
    assert output.strip() == "56.0 1 ['--help', 'a b'] False"


def test_python_m_installs_for_torch(python, torch):
    # The compiler looks inside the functions that are replaced.
    code = "import torch._dynamo\n"
    code += "print(torch.ones(1, device='mps'), torch.mps.is_available())"
    output = python("-m", "metalloid", "-c", code)
    assert output.strip() == "tensor([1.], device='mps:0') True"


def test_python_m_runs_code_as_python_does(python, tmp_path):
    (tmp_path / "where.py").write_text("print(__file__)")
    assert python("-m", "metalloid", "where.py") == python("where.py")
    code = "import pickle\nclass A: pass\nprint(pickle.dumps(A()))"
    assert python("-m", "metalloid", "-c", code) == python("-c", code)


def test_python_m_is_also_the_command_line(python, pytestconfig):
    kernels = pytestconfig.rootpath / "tests/python/kernels.metal"
    assert "row_sums" in python("-m", "metalloid", "list", kernels)
    assert "absent.py" in python("-m", "metalloid", "absent.py", status=2)
    assert "Usage" in python("-m", "metalloid", status=2)


def test_the_plugin_fails_a_run_in_which_no_kernel_ran(python, client, tmp_path):
    (tmp_path / "test_client.py").write_text(CLIENT_TESTS)
    (tmp_path / "conftest.py").write_text("import client")
    run = "-m", "pytest", "-p", "no:hypothesispytest"
    assert "1 launch of 1 kernel" in python(*run, "--metalloid")
    assert "no kernel ran" in python(*run, "--metalloid", "-k", "nothing", status=1)
    assert "launch" not in python(*run)


def test_mlx_install_can_be_undone(ml, mx):
    original = mx.fast.metal_kernel
    for _ in range(2):
        ml.mlx.install()
    assert mx.fast.metal_kernel is ml.metal_kernel
    ml.mlx.uninstall()
    assert mx.fast.metal_kernel is original and not mx.metal.is_available()
    assert mx.gpu != mx.cpu
