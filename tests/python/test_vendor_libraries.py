"""cuBLAS and cuDNN, each in a process that has not used them before."""

import pytest

FIRST_IN_CAPTURE = """
import sys, torch, metalloid as ml
from torch.nn.functional import scaled_dot_product_attention

is_product = sys.argv[1] == "matmul"
shape = (256, 256) if is_product else (4, 8, 1024, 128)
x = torch.zeros(shape, device="cuda", dtype=getattr(torch, sys.argv[2]))
out, graph = torch.full_like(x, torch.nan), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    ml.ops.matmul(x, x, out=out) if is_product else ml.ops.attention(x, x, x, out=out)
for _ in range(2):
    wide = x.normal_().double()
    graph.replay()
    exact = wide @ wide if is_product else scaled_dot_product_attention(*[wide] * 3)
    torch.testing.assert_close(out.double(), exact, rtol=1e-2, atol=2e-2)
"""

# cuBLAS splits so long a sum, and keeps the parts in its workspace.
SIDE_BY_SIDE = """
import sys, torch, metalloid as ml

def operands(seed):
    torch.manual_seed(seed)
    return [torch.randint(-2, 3, shape, device="cuda").half()
            for shape in ((64, 1 << 16), (1 << 16, 64))]

def work(pair, outs):
    for out in outs:
        ml.ops.matmul(*pair, out=out)

pairs = [operands(seed) for seed in range(4)]
results = torch.full((4, 50, 64, 64), torch.nan, device="cuda").half()
graphs = [torch.cuda.CUDAGraph() for _ in pairs] if sys.argv[1] == "graphs" else None
for index, graph in enumerate(graphs or []):
    with torch.cuda.graph(graph):
        work(pairs[index], results[index])
torch.cuda.synchronize()
for index, stream in enumerate([torch.cuda.Stream() for _ in pairs]):
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)
        graphs[index].replay() if graphs else work(pairs[index], results[index])
torch.cuda.synchronize()
for (a, b), outs in zip(pairs, results):
    assert (outs == (a.double() @ b.double()).half()).all()
"""

WITHOUT_TORCH = """
import os
os.environ["METALLOID_LOG"] = "1"
import cupy, metalloid as ml

x = cupy.ones((4, 8, 1024, 128), "float16")
assert abs(ml.ops.attention(x, x, x) - 1).max() < 1e-2
"""


@pytest.mark.usefixtures("gpu", "torch")
@pytest.mark.parametrize("case", ["matmul float32", "matmul half", "attention half"])
def test_a_first_call_can_be_captured(python, case):
    python("-c", FIRST_IN_CAPTURE, *case.split())


@pytest.mark.usefixtures("gpu", "torch")
@pytest.mark.parametrize("way", ["streams", "graphs"])
def test_products_side_by_side_share_no_workspace(python, way):
    python("-c", SIDE_BY_SIDE, way)


@pytest.mark.usefixtures("cupy")
def test_cudnn_is_loaded_from_its_wheel(python):
    pytest.importorskip("nvidia.cudnn")
    assert "libcudnn.so.9: loaded" in python("-c", WITHOUT_TORCH)


def test_the_folder_of_each_wheel_is_searched(ml, tmp_path, monkeypatch):
    from metalloid import _core, _cuda_libraries

    names = ("cu13", "nvjitlink", "cublas", "cudnn")
    folders = [tmp_path / "nvidia" / name / "lib" for name in names]
    for folder in folders:
        folder.mkdir(parents=True)
    added = []
    monkeypatch.setattr(_core, "add_cuda_library_folder", added.append)
    monkeypatch.setattr("sys.path", [str(tmp_path)])
    _cuda_libraries.add_nvidia_wheels()
    assert added == list(map(str, folders))
