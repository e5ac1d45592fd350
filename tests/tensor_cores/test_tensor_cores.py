"""simdgroup_matrix on the CPU, on a GPU, and on a model of one."""

import functools
from pathlib import Path

import metalloid as ml
import ml_dtypes
import numpy as np
import pytest

from .ptx import Block
from .translation import ptx_of, run_on_model

KERNELS = Path(__file__).with_name("kernels.metal")
DTYPES = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32}


@pytest.fixture
def ptx(build_dir):
    return functools.partial(ptx_of, build_dir / "bin", KERNELS)


def launch(device, name, size, arrays):
    ml.load(KERNELS, device)[name](*arrays, groups=1, group_size=size)


@pytest.fixture(params=["cpu", "cuda", "model"])
def run(request, build_dir):
    if request.param == "model":
        return functools.partial(run_on_model, build_dir / "bin", KERNELS)
    if request.param == "cuda" and "cuda:0" not in ml.devices():
        pytest.skip("Not run: this machine has no CUDA device.")
    return functools.partial(launch, request.param)


def operands(name):
    random = np.random.default_rng(0)
    dtypes = [*(DTYPES[each] for each in name.split("_")), np.float32]
    shapes = [(2, 8, 8), (9, 11), (2, 8, 8)]
    return [
        random.normal(size=shape).astype(dtype)
        for shape, dtype in zip(shapes, dtypes, strict=True)
    ]


def check_products(run, name, a, b, c, tolerance=1e-6):
    out = np.full((2, 3, 8, 8), np.nan, np.float32)
    run(name, (64, 1, 1), [a, b, c, out])
    lane = np.arange(32).repeat(2)
    rows = lane // 16 * 4 + lane // 2 % 4
    columns = lane // 8 % 2 * 4 + lane % 2 * 2 + np.arange(64) % 2
    for simd in range(2):
        left, right = a[simd].astype(float), b[simd : simd + 8, 1:9].astype(float)
        with np.errstate(invalid="ignore"):
            sums = np.einsum("ik,kj", left, right) + c[simd]
            turned = np.einsum("ik,jk->ji", left, right)
        np.testing.assert_allclose(
            out[simd],
            [sums, turned, sums[rows, columns].reshape(8, 8)],
            rtol=tolerance,
            atol=4 * tolerance,
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["half_half", "bfloat_bfloat", "float_float", "half_float"]
)
def test_products_in_apples_layout(run, name):
    a, b, c = operands(name)
    a[1, 2, 3] = np.inf
    check_products(run, name, a, b, c)


@pytest.mark.slow
def test_a_float_keeps_every_bit(run):
    a, b, c = operands("float_float")
    a[:] = np.eye(8)
    b[3, 4], b[5, 2] = 1.2345678e-33, 3.4e38
    check_products(run, "float_float", a, b, 0 * c, tolerance=0)


@pytest.mark.slow
@pytest.mark.parametrize("tiny", [1e-42, 1e-39, 1.2345678e-37])
def test_a_tiny_float_loses_less_than_flushing_denormals_would(run, tiny):
    a, b, c = operands("float_float")
    a[:], b[:] = np.eye(8), tiny
    out = np.full((2, 3, 8, 8), np.nan, np.float32)
    run("float_float", (64, 1, 1), [a, b, 0 * c, out])
    assert abs(out.astype(float) - float(b[0, 0])).max() < 2.0**-133


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "architecture", "instruction"),
    [
        ("half_half", 90, "mma.sync.aligned.m16n8k8.row.col.f32.f16"),
        ("bfloat_bfloat", 90, "mma.sync.aligned.m16n8k8.row.col.f32.bf16"),
        ("float_float", 90, "mma.sync.aligned.m16n8k8.row.col.f32.bf16"),
        ("half_float", 86, "mma.sync.aligned.m16n8k8.row.col.f32.tf32"),
        ("half_half", 75, "shfl.sync"),
    ],
)
def test_each_gpu_gets_its_instructions(ptx, name, architecture, instruction):
    text = ptx(name, architecture)
    assert instruction in text
    assert ("shfl.sync" in text) != ("mma.sync" in text)
    check_products(lambda _, *rest: Block(text).run(*rest), name, *operands(name))


@pytest.mark.slow
@pytest.mark.parametrize("run", ["cuda", "model"], indirect=True)
@pytest.mark.parametrize("size", [(64, 1, 1), (6, 8, 2)])
def test_renumbered_lanes_behave_as_the_cpus(run, size):
    x = np.random.default_rng(1).integers(1000, size=96, dtype=np.uint32)
    ours, expected = np.full((2, 96, 20), 7, np.uint32)
    run("lanes", size, [x, ours])
    launch("cpu", "lanes", size, [x, expected])
    np.testing.assert_array_equal(ours, expected)


@pytest.mark.slow
def test_the_checker_reports_a_product_that_lacks_lanes():
    kernel = ml.load(KERNELS, "cpu")["float_float"]
    arrays = [*operands("float_float"), np.zeros(2 * 192, np.float32)]
    assert not kernel.check(*arrays, groups=1, group_size=64).findings
    report = kernel.check(*arrays, groups=1, group_size=48)
    assert {(f.kind, f.severity) for f in report.findings} == {
        ("inactive-lane", "error")
    }


@pytest.mark.parametrize("pitch", [48, 52, 49])
def test_widened_halves_at_any_pitch(run, pitch):
    ab = np.random.default_rng(2).integers(-9, 10, (32, pitch)).astype(np.float16)
    out = np.full((16, 16), np.nan, np.float32)
    run("widened", (32, 1, 1), [ab, out, np.int32(pitch), np.int32(3)])
    a, b = ab[:, :48].astype(float).reshape(2, 16, 48)
    np.testing.assert_array_equal(out, a @ b.T)


def test_widened_halves_get_the_best_instructions(ptx):
    text = ptx("widened")
    assert text.count("mma.sync") == text.count("m16n8k16") > 0
    assert "ld.global.nc.v4" in text
    assert "ldmatrix.sync.aligned.m8n8.x4" in text
    assert "movmatrix" not in text
    assert "ld.shared" not in text
