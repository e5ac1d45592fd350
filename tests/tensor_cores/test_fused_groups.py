"""One block does the work of several groups, and no result shows it."""

from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

from .translation import ptx_of, run_on_model

KERNELS = Path(__file__).with_name("fused.metal")
FUSED = ("group=32,1,1", "fused=2,2,4")
pytestmark = pytest.mark.slow
needs_gpu = pytest.mark.skipif(
    "cuda:0" not in ml.devices(), reason="Not run: this machine has no CUDA device."
)


def check_product(run, name, groups, rows, depth):
    random = np.random.default_rng(0)
    a, b = (random.integers(-4, 5, (16 * n, depth)) for n in groups[::-1])
    c = np.full((len(a), len(b)), np.nan, np.float32)
    numbers = np.int32([depth, rows, len(b)])
    run([c, a.astype(np.float16), b.astype(np.float16), *numbers])
    if name == "causal":
        a = np.tile(a[:, :16], depth // 16)
        a = a * (np.arange(depth) // 16 <= np.arange(len(a))[:, None] // 16)
    expected = a.astype(np.float32) @ b.T
    expected[rows:] = np.nan
    np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize("name", ["plain", "turned", "causal"])
@pytest.mark.parametrize(
    ("groups", "rows", "depth"), [((3, 4), 48, 80), ((2, 2), 32, 144)]
)
def test_products_on_the_model(build_dir, name, groups, rows, depth):
    def run(arguments):
        programs, size = build_dir / "bin", (32, 1, 1)
        run_on_model(programs, KERNELS, name, size, arguments, *FUSED, groups=groups)

    check_product(run, name, groups, rows, depth)


@pytest.mark.parametrize("name", ["plain", "turned", "causal"])
def test_four_groups_share_their_tiles(build_dir, name):
    usual = ptx_of(build_dir / "bin", KERNELS, name)
    fused = ptx_of(build_dir / "bin", KERNELS, name, 90, *FUSED)
    assert "// wants fusion" in usual
    assert "cp.async" in usual
    # One group has two products and two loads. The usual code is there too.
    assert fused.count("mma.sync") - usual.count("mma.sync") == 8
    assert fused.count("ldmatrix") - usual.count("ldmatrix") < 8


@needs_gpu
@pytest.mark.parametrize("name", ["plain", "turned", "causal"])
@pytest.mark.parametrize(("rows", "depth"), [(2064, 16), (2000, 336), (2048, 2048)])
def test_products_on_cuda(name, rows, depth):
    kernel, groups = ml.load(KERNELS, "cuda")[name], (131, 129)

    def run(arguments):
        kernel(*arguments, groups=groups, group_size=32)

    check_product(run, name, groups, rows, depth)


def check_shared_rows(run, groups, share):
    x = np.random.default_rng(0).integers(9, size=(groups, 70)).astype(np.float32)
    y, group = np.full(groups, np.nan, np.float32), np.arange(groups)
    run([y, x, np.int32(70), np.int32(share)])
    sums = np.maximum(x[group // max(share, 1)], group[:, None] % 7).sum(1)
    np.testing.assert_array_equal(y, sums)


@pytest.mark.parametrize("share", [0, 3, 4])
def test_shared_rows_on_the_model(build_dir, share):
    def run(arguments):
        place = build_dir / "bin", KERNELS, "shared_rows", (32, 1, 1)
        ptx = run_on_model(*place, arguments, *FUSED, groups=(9, 1))
        assert ("%nctaid" in ptx) == (share != 3)

    check_shared_rows(run, 9, share)


@needs_gpu
def test_shared_rows_on_cuda():
    kernel = ml.load(KERNELS, "cuda")["shared_rows"]
    for share in [4, 3, 0, 8, 1]:
        check_shared_rows(lambda a: kernel(*a, groups=9999, group_size=32), 9999, share)


@needs_gpu
def test_a_fault_names_the_thread_of_its_own_group():
    kernel = ml.load(KERNELS, "cuda")["shared_rows"]
    x, y = np.zeros((9996, 70), np.float32), np.zeros(9995, np.float32)
    with pytest.raises(
        ml.Error, match=rf"{32 * 9995 + 9995 % 32:,}|{32 * 9995 + 9995 % 32}"
    ):
        kernel(y, x, 70, 4, groups=9996, group_size=32)
        ml.Device("cuda").wait()
