"""Vectors for NEON, under QEMU, give what fibers and plain loops do here."""

import shutil
import subprocess

import numpy as np
import pytest

from .random_accesses import RandomKernel
from .test_agreement import FIRST, INPUT, fresh_outputs, results

COMPILER, EMULATOR = "aarch64-linux-gnu-g++", "qemu-aarch64"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which(COMPILER) and shutil.which(EMULATOR)),
        reason="It needs Debian's g++-aarch64-linux-gnu and qemu-user.",
    ),
]

PRODUCT = """
#include <metal_stdlib>
using namespace metal;
kernel void k(device float* c, device const float* a, device const half* b) {
  simdgroup_float8x8 x, sum(1);
  simdgroup_half8x8 y;
  simdgroup_load(x, a, 9);
  simdgroup_load(y, b, 8, 0, true);
  simdgroup_multiply_accumulate(sum, x, y, sum);
  simdgroup_store(sum, c);
}"""


@pytest.fixture(scope="module")
def launcher(pytestconfig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm64")
    (folder / "fmt").symlink_to("/usr/include/fmt")
    sources = ["backend/cpu/vector_team", "backend/cpu/stacks"]
    sources += ["base/format", "base/numerals", "../tests/vectors/arm64/main"]
    subprocess.run(
        [
            COMPILER,
            "-std=c++20",
            "-w",
            "-DFMT_HEADER_ONLY",
            "-I.",
            "-Iinclude",
            "-Isrc",
            f"-I{folder}",
        ]
        + [f"src/{name}.cpp" for name in sources]
        + ["-o", folder / "launch"],
        cwd=pytestconfig.rootpath,
        check=True,
    )
    return folder / "launch"


@pytest.fixture
def emulate(launcher, build_dir, tmp_path):
    compiler = build_dir / "libexec" / "metalloid" / "metalloid-compiler"

    def compile(source):
        (tmp_path / "k.metal").write_text(source)
        command = [compiler, "--cpu", "aarch64-linux-gnu", tmp_path / "k.metal", "k"]
        (tmp_path / "k").write_bytes(subprocess.check_output(command))
        return launch

    def launch(arrays, threads, group_size):
        files = {tmp_path / str(index): each for index, each in enumerate(arrays)}
        for path, array in files.items():
            array.tofile(path)
        command = [EMULATOR, "-L", "/usr/aarch64-linux-gnu", launcher, tmp_path / "k"]
        subprocess.run([*command, *map(str, threads + group_size), *files], check=True)
        return [np.fromfile(path, array.dtype) for path, array in files.items()]

    return compile


@pytest.mark.filterwarnings("ignore:.*read index")
@pytest.mark.parametrize("seed", range(FIRST, FIRST + 12))
def test_random_accesses(ml, emulate, seed, monkeypatch):
    made = RandomKernel(seed, is_careful=False)
    launches = made.launches(2)
    run = emulate(made.source)
    monkeypatch.setenv("METALLOID_CPU_PASS", "0")
    _, expected = results(ml, made, launches, False)
    for launch, theirs in zip(launches, expected, strict=True):
        arrays = [*fresh_outputs(launch), INPUT, launch.numbers]
        ours = run(arrays, launch.threads, launch.group_size)
        for a, b in zip(ours[:2], theirs, strict=True):
            assert np.array_equal(a, b), f"{launch}\n{made.source}"


def test_a_product_of_matrices(emulate):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 8, 9)).astype(np.float32)
    b = b[:, :8].astype(np.float16)
    c, *_ = emulate(PRODUCT)([np.full(64, np.nan, "f"), a, b], (32, 1, 1), (32, 1, 1))
    assert np.array_equal(c.reshape(8, 8), a[:, :8] @ b.T + np.eye(8))
