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
