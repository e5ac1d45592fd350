"""The lazy node for MLX on CUDA. None of this runs under MLX's CUDA build: a
stand-in takes MLX's place, and hands what it is given to the driver."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

BODY = """
uint3 at = thread_position_in_grid;
uint i = at.x + threads_per_grid.x * (at.y + threads_per_grid.y * at.z);
y[i] = simd_sum(x[0]) + scale * (x_shape[0] + x_strides[0] + x_ndim) +
       1000 * (threadgroup_position_in_grid.z % 7) + threadgroups_per_grid.y;
"""
GRIDS = [
    ((100, 1, 1), (32, 1, 1)),
    ((5, 7, 3), (4, 4, 2)),
    ((2, 3, 70001), (2, 2, 1)),
]


def test_an_exported_launch_fits_what_mlx_can_dispatch(ml):
    source = """kernel void f(device uint* y, constant uint& a,
        uint3 i [[thread_position_in_grid]]) { y[i.z] = metal::simd_sum(a); }"""
    k, symbols = ml.compile(source)["f"], set()
    for grid, group in GRIDS:
        plan = k.plan(threads=grid, group_size=group)
        try:
            launch = ml._core.export_launch(k, plan, architecture=90)
        except ml.DeviceError:
            pytest.skip("nvJitLink is not installed.")
        blocks = np.divide(launch.threads, launch.block_size)
        assert (blocks % 1 == 0).all() and max(blocks[1:]) <= 65535
        assert 0 <= blocks.prod() - math.prod(plan.groups) < 4
        assert launch.cubin.startswith(b"\x7fELF")
        assert launch.symbol.encode() + b"\0" in launch.cubin
        symbols.add(launch.symbol)
    assert len(symbols) == len(GRIDS), "MLX keeps cubins by name."
    with pytest.raises(ml.ArgumentError, match="not on a CUDA device"):
        ml._core.export_launch(k, plan)


@pytest.fixture
def stand_in(ml, cupy):
    class IsArray(type):
        def __instancecheck__(cls, value):
            return isinstance(value, cupy.ndarray)

        def __call__(cls, value, dtype=None):
            return cupy.asarray(value, "f" if isinstance(value, float) else dtype)

    def precompiled_cuda_kernel(*, name, compiled_source, grid, threadgroup, **rest):
        """Inputs, outputs, then scalars; the grid rounded up, and not sliced."""
        module = cupy.cuda.Module()
        module.load(compiled_source)
        pairs = zip(rest["output_shapes"], rest["output_dtypes"], strict=True)
        outputs = [cupy.full(shape, rest["init_value"], kind) for shape, kind in pairs]
        inputs = [x.copy(order="C") for x in rest["inputs"]]
        scalars = [np.int32(number) for number in rest["scalars"]]
        blocks = tuple(-(-n // size) for n, size in zip(grid, threadgroup, strict=True))
        assert max(grid) < 2**31
        module.get_function(name)(blocks, threadgroup, (*inputs, *outputs, *scalars))
        cupy.cuda.Device().synchronize()
        return outputs

    mlx = object.__new__(ml._frameworks.Mlx)
    mlx.mx = SimpleNamespace(
        array=IsArray("array", (), {}),
        fast=SimpleNamespace(precompiled_cuda_kernel=precompiled_cuda_kernel),
        cuda=SimpleNamespace(is_available=lambda: True),
        default_device=lambda: SimpleNamespace(type="gpu"),
        gpu="gpu",
        **{name: np.dtype(name) for name in ("float32", "int32", "int64")},
    )
    return mlx


@pytest.mark.parametrize(("grid", "group"), GRIDS)
def test_the_node_matches_the_cpu(ml, cupy, stand_in, monkeypatch, grid, group):
    k = ml.metal_kernel("node", ["x", "scale"], ["y"], BODY)
    x = np.ones((3, 4), "f")
    call = {"output_shapes": [(math.prod(grid) + 9,)], "output_dtypes": ["float32"]}
    call |= {"grid": grid, "threadgroup": group, "init_value": -1}
    (expected,) = k(inputs=[x, 0.5], **call)
    monkeypatch.setattr(ml._metal_kernel, "framework_for", lambda *_: stand_in)
    (y,) = k(inputs=[cupy.asarray(x), 0.5], **call)
    assert (y.get() == expected).all() and (expected == -1).sum() == 9


def test_a_node_has_guards(ml, cupy, stand_in, monkeypatch):
    monkeypatch.setattr(ml._metal_kernel, "framework_for", lambda *_: stand_in)
    k = ml.metal_kernel(
        "wild", ["x"], ["y"], "y[int(x[thread_position_in_grid.x])] = 1;"
    )
    call = {"output_shapes": [(4,)], "output_dtypes": ["float32"], "init_value": 0}
    call |= {"grid": (2, 1, 1), "threadgroup": (2, 1, 1)}
    (y,) = k(inputs=[cupy.asarray([2, 9], "f")], **call)
    assert y.get().tolist() == [0, 0, 1, 0]
    with pytest.raises(
        ml.LaunchError, match=r"index 9 of 'y'.* thread 1, .* 4 elements"
    ):
        k(inputs=[cupy.asarray([2, 3], "f")], **call)


STEP = "uint i = thread_position_in_grid.x; state[i] += x[i]; y[i] = state[i];"


def step(ml, mx, state, x):
    k = ml.metal_kernel("step", ["state", "x"], ["y"], STEP, input_rw_status=[1, 0])
    grid = {"grid": (6, 1, 1), "threadgroup": (6, 1, 1)}
    return k(inputs=[state, x], output_shapes=[(6,)], output_dtypes=[x.dtype], **grid)


def test_the_node_gets_no_written_input_that_mlx_would_copy(ml, mx, monkeypatch):
    layouts = []

    def note_layout(self, mlx, values, call, stream):
        layouts.append(ml._core.layout_of(values[0], "test", "state")[3])
        return []

    monkeypatch.setattr(ml._mlx_cuda, "is_in_use", lambda *_: True)
    monkeypatch.setattr(ml._metal_kernel.MetalKernel, "_add_to_graph", note_layout)
    host, turned, x = np.zeros(6, "f"), mx.zeros((2, 3)).T, mx.arange(6.0)
    mx.eval(turned)
    step(ml, mx, host, x)
    step(ml, mx, turned, x)
    assert host.tolist() == x.tolist() and layouts == [True]


@pytest.fixture
def on_cuda(mx):
    if not mx.cuda.is_available():
        pytest.skip("This is not MLX's CUDA build, or there is no GPU.")
    return mx


@pytest.mark.parametrize(("grid", "group"), GRIDS)
def test_mlx_runs_the_node_lazily(ml, on_cuda, grid, group):
    mx, k = on_cuda, ml.metal_kernel("node", ["x", "scale"], ["y"], BODY)
    call = {"output_shapes": [(math.prod(grid) + 9,)], "output_dtypes": ["float32"]}
    call |= {"grid": grid, "threadgroup": group, "init_value": -1}
    (expected,) = k(inputs=[np.ones((3, 4), "f"), 0.5], **call)
    (y,) = mx.compile(lambda x: k(inputs=[x.T + 1, 0.5], **call))(mx.zeros((4, 3)))
    assert (np.array(y) == expected).all() and (expected == -1).sum() == 9


def test_writes_in_place_arrive_under_mlx(ml, on_cuda):
    mx = on_cuda
    x, host = mx.arange(6.0), np.ones(6, "f")
    dense, turned = mx.ones(6), mx.ones((2, 3)).T
    mx.eval(turned)
    before = dense * 2
    for state in (dense, turned, host):
        for count in (1, 2):
            (y,) = step(ml, mx, state, x)
            assert state.flatten().tolist() == y.tolist() == (1 + count * x).tolist()
    assert before.tolist() == [2] * 6


def test_a_gradient_through_the_node_raises(ml, on_cuda):
    mx = on_cuda
    k = ml.metal_kernel("copy", ["x"], ["y"], "y[0] = x[0];")
    one = {"grid": (1, 1, 1), "threadgroup": (1, 1, 1), "output_shapes": [(1,)]}
    with pytest.raises(ValueError, match="vjp"):
        mx.grad(lambda x: k(inputs=[x], output_dtypes=[x.dtype], **one)[0].sum())(
            mx.ones(1)
        )
