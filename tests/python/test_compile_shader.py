import warnings

import pytest

SOURCE = """
#include <metal_stdlib>
using namespace metal;
struct Range { int start, step; };

kernel void scale(constant float& a [[buffer(3)]], device float* y [[buffer(0)]],
                  device const float* x [[buffer(1)]],
                  uint i [[thread_position_in_grid]]) { y[i] = a * x[i]; }

kernel void describe(device int* y, constant uint3& size, constant Range& range,
                     constant short* list, uint2 i [[thread_position_in_grid]],
                     uint2 group [[dispatch_threads_per_threadgroup]]) {
  if (i.x + i.y == 0) {
    y[0] = size.z; y[1] = range.step; y[2] = list[1]; y[3] = group.x; y[4] = group.y;
  }
}

kernel void broken(device int* y) { y[0] = missing; }
"""


@pytest.fixture(scope="module")
def shaders(ml):
    return ml.compile_shader(SOURCE)


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch):
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


def test_argument_i_goes_to_buffer_i(shaders, torch, device):
    x = torch.arange(3000.0, device=device).reshape(3, 1000)
    y = torch.full_like(x, torch.nan)
    shaders.scale(y, x, None, 2)
    assert torch.equal(y, 2 * x)
    shaders.scale(y, x, 0, torch.tensor(3.0), "unused", threads=[1000], group_size=[64])
    assert torch.equal(y[0], 3 * x[0]) and torch.equal(y[1:], 2 * x[1:])
    assert dir(shaders) == ["broken", "describe", "scale"]


def test_lists_casts_and_the_default_group(shaders, torch, device):
    y = torch.zeros(5, dtype=torch.int32, device=device)
    values = [4, 5, 6, 0], [7, 8], [9, -10]
    shaders.describe(y, *values, threads=(5000, 2), arg_casts={2: "int32"})
    assert y.tolist() == [6, 8, -10, 1024, 1]
    shaders.describe(y, *values, threads=(3, 4), group_size=(3, 2), arg_casts="int32")
    assert y.tolist() == [6, 8, -10, 3, 2]
    k = shaders.describe
    assert (k.max_threads_per_threadgroup, k.thread_execution_width) == (1024, 32)
    assert k.static_thread_group_memory_length == 0


def test_what_metal_binds_as_it_is_runs_and_warns_once(ml, torch, device):
    scale = ml.compile_shader(SOURCE).scale
    x = torch.arange(4.0, device=device)
    y = torch.zeros((2, 2), device=device)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for _ in range(2):
            scale(y.T, x.view(torch.int16), 0, 1)
    assert y.tolist() == [[0, 1], [2, 3]]
    assert [each.category for each in seen] == [ml.KernelWarning] * 2


def test_errors_are_also_pytorchs_types(ml, shaders, torch):
    for make in (
        lambda: shaders.broken,
        lambda: ml.compile_shader("kernel void f() { missing; }"),
        lambda: ml.compile_shader("#include <absent.h>"),
    ):
        with pytest.raises(SyntaxError, match=r"missing|absent") as caught:
            make()
        assert isinstance(caught.value, ml.CompileError)
    assert not hasattr(shaders, "absent")
    y = torch.zeros(5)
    for words, arguments, keywords in [
        ("'a' of 'scale' is missing", (y, y, 1), {}),
        (r"a\) is 1e\+39", (y, y, 0, 1e39), {}),
        ("arg_casts", (y, y, 0, 1), {"arg_casts": "int7"}),
        ("threads", (1, 2, 3, 4), {}),
        ("at most 1,024", (y, y, 0, 1), {"group_size": 1025}),
    ]:
        with pytest.raises(ValueError, match=words) as caught:
            shaders.scale(*arguments, **keywords)
        assert isinstance(caught.value, ml.Error)


def test_pytorchs_own_headers_resolve(ml, torch):
    shaders = ml.compile_shader("""
        #include <c10/metal/special_math.h>
        kernel void f(device float* x, uint i [[thread_position_in_grid]]) {
          x[i] = c10::metal::erf(x[i]);
        }""")
    x = torch.linspace(-2, 2, 64)
    expected = torch.erf(x)
    shaders.f(x)
    torch.testing.assert_close(x, expected)


FOR_MPS = """
#include <c10/metal/error.h>
struct Three { device const float* rows[3]; };

kernel void add_rows(device float* y, constant Three& x,
                     uint i [[thread_position_in_grid]]) {
  y[i] = x.rows[0][i] + x.rows[1][i] + x.rows[2][i];
}

kernel void bounded(device int* y, constant uint& limit,
                    device c10::metal::ErrorMessages* errors,
                    uint i [[thread_position_in_grid]]) {
  if (i >= limit) TORCH_REPORT_ERROR(errors, "Index ", long(i), " is too large");
  else y[i] = limit;
}
"""


def test_lists_of_tensors_are_their_addresses(ml, torch, mps):
    add_rows = torch.mps.compile_shader(FOR_MPS).add_rows
    x, y = torch.randn(3, 50, device="mps"), torch.full((50,), torch.nan, device="mps")
    add_rows(y, list(x))
    assert torch.equal(y, x[0] + x[1] + x[2])
    with pytest.raises(ml.ArgumentError, match="not all tensors on"):
        add_rows(y, [x[0], x[1].cpu(), x[2]])


def test_reported_errors_are_raised_at_the_next_wait_or_read(ml, torch, mps):
    bounded = torch.mps.compile_shader(FOR_MPS).bounded
    y = torch.zeros(4, dtype=torch.int32, device="mps")
    for wait in (torch.mps.synchronize, y.cpu, y[0].item):
        bounded(y, 3, error_buf_idx=2)
        with pytest.raises(RuntimeError, match=r"Index 3 is too large.*'bounded'"):
            wait()
        bounded(y, 4, error_buf_idx=2)
        assert y.tolist() == [4] * 4
    with pytest.raises(RuntimeError, match="Index 3 is too large"):
        ml.compile_shader(FOR_MPS).bounded(y.cpu(), 3, error_buf_idx=2)


def test_numbers_and_cpu_tensors_go_as_on_a_mac(ml, torch, mps):
    bounded = torch.mps.compile_shader(FOR_MPS).bounded
    y = torch.zeros(2, dtype=torch.int32, device="mps")
    bounded(y, torch.tensor(7), error_buf_idx=2)
    assert y.tolist() == [7, 7]
    with pytest.warns(ml.KernelWarning, match="gets 4294967294"):
        bounded(y, -2, error_buf_idx=2)
    assert y.tolist() == [-2, -2]
    for arguments in [(y.cpu(), 2), (y, torch.tensor([2], dtype=torch.uint32))]:
        with pytest.raises(RuntimeError, match="is a CPU tensor"):
            bounded(*arguments, error_buf_idx=2)


@pytest.mark.slow
def test_inductors_metal_kernels_run(ml, torch, mps, tmp_path, monkeypatch):
    def lookup(table, rows):
        return table[rows].sin().softmax(-1)

    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    table, rows = torch.randn(9, 40, device="mps"), torch.tensor([8, 2], device="mps")
    compiled, before = torch.compile(lookup), ml.launch_count()
    torch.testing.assert_close(compiled(table, rows), lookup(table, rows))
    assert ml.launch_count() > before
    with pytest.raises(RuntimeError, match="out of range"):
        compiled(table, rows + 1).cpu()
    torch.compiler.reset()


def test_autograd_sees_writes_on_mps_and_as_on_a_mac_no_reads(ml, torch, mps):
    scale = torch.mps.compile_shader(SOURCE).scale
    w = torch.ones(4, device="mps", requires_grad=True)
    saved, y = torch.ones_like(w), torch.empty_like(w)
    loss, overwritten = (w * saved).sum(), w + 1
    scale(saved, w, 0, 2)
    assert not saved.requires_grad and saved.tolist() == [2] * 4
    scale(overwritten, saved, 0, 2)
    ml.compile_shader(SOURCE).scale(y, w, 0, 2)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()
    for each in (overwritten, y):
        with pytest.raises(RuntimeError, match="no gradient of its own"):
            each.sum().backward()


def test_a_view_on_mps_is_bounded_by_its_storage(ml, torch, mps):
    scale = torch.mps.compile_shader(SOURCE).scale
    x, y = torch.ones(9, device="mps"), torch.zeros(8, device="mps")
    scale(y[4:6], x, 0, 2, threads=4)
    assert y.tolist() == [0] * 4 + [2] * 4
    with pytest.raises(ml.LaunchError, match="'y'"):
        scale(y[4:6], x, 0, 2, threads=5)
        y.cpu()
