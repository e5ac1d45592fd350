from importlib.util import find_spec
from pathlib import Path

import pytest

from . import ledger

HERE = Path(__file__).parent
CENSUS = "test_census.py"
# These call no kernel that returns MLX arrays.
NOT_THROUGH_TORCH = {
    CENSUS,
    "test_checker.py",
    "test_babel.py",
    "test_mps_spectro.py",
    "test_bench.py",
    "test_suites.py",
}
IS_PARTIAL = pytest.StashKey[bool]()


def is_patched(config):
    options = ("metalloid", "metalloid_check", "metalloid_check_report")
    return any(config.getoption(name, default=False) for name in options)


def pytest_ignore_collect(collection_path, config):
    """Leaves these tests to ./run, whose process is patched from the start."""
    return None if is_patched(config) else True


def has_cuda():
    return find_spec("torch") and pytest.importorskip("torch").cuda.is_available()


def pytest_generate_tests(metafunc):
    if metafunc.definition.path.name not in NOT_THROUGH_TORCH and has_cuda():
        metafunc.parametrize(
            "torch_device", [None, "cuda"], ids=["mlx", "torch_cuda"], scope="session"
        )


def pytest_deselected(items):
    if any(item.path.parent == HERE for item in items):
        items[0].config.stash[IS_PARTIAL] = True


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.parent == HERE:
            item.add_marker(pytest.mark.slow)
    if not set(HERE.glob("test_*.py")) <= {item.path for item in items}:
        config.stash[IS_PARTIAL] = True
    items.sort(key=lambda item: item.path.name == CENSUS)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    ledger.launched.clear()
    result = yield
    ledger.verified.update(ledger.launched)
    return result


@pytest.fixture(scope="session", autouse=True)
def record_kernels():
    fast = pytest.importorskip("mlx.core").fast
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fast, "metal_kernel", ledger.recording(fast.metal_kernel))
        yield


@pytest.fixture(scope="session")
def torch_device():
    """Where MLX clients' kernels run on PyTorch tensors; None for MLX arrays."""
    return None


@pytest.fixture(autouse=True)
def prepare(torch_device, monkeypatch):
    monkeypatch.setattr(ledger, "torch_device", torch_device)
    pytest.importorskip("mlx.core").random.seed(0)


@pytest.fixture
def verified_sites(pytestconfig):
    if pytestconfig.stash.get(IS_PARTIAL, False):
        pytest.skip("Sites are counted only when all the clients' tests run.")
    return ledger.verified
