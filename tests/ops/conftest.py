import pytest


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    torch = pytest.importorskip("torch", reason="Autograd needs PyTorch.")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("Not run: this machine has no CUDA device.")
    return torch, request.param


@pytest.fixture
def large_gpu():
    torch = pytest.importorskip("torch", reason="The reference needs PyTorch.")
    if not torch.cuda.is_available():
        pytest.skip("Not run: this machine has no CUDA device.")
    if torch.cuda.get_device_properties(0).total_memory < 75 * 2**30:
        pytest.skip("Not run: these sizes need a GPU with 80 GB.")
    yield
    torch.cuda.empty_cache()
