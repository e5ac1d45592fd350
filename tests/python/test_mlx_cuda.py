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
        ml.LaunchError, match="index 9 of 'y'.* thread 1, .* 4 elements"
    ):
        k(inputs=[cupy.asarray([2, 3], "f")], **call)
