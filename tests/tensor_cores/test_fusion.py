"""Runs of products give the same results once a pass has joined them."""

import metalloid as ml
import numpy as np
import pytest

from .ptx import Block
from .translation import ptx_of

COUNT = 4
# In threadgroup memory. Only multiples of 8 suit ldmatrix.
STARTS = [0, 72, 132, 192]
SOURCE = """
#include <metal_stdlib>
using namespace metal;
#define EACH _Pragma("unroll") for (int i = 0; i < 4; ++i)
kernel void run(device const half* x, device float* out) {
  simdgroup_half8x8 m[4];
  simdgroup_float8x8 s[4];
  threadgroup half t[256];
  EACH {
    simdgroup_load(m[i], x + 64 * i);
    simdgroup_store(m[i], t + 64 * i);
    s[i] = simdgroup_float8x8(1);
  }
  for (int turn = 0; turn < int(x[256]); ++turn) {
    STEPS
  }
  EACH { simdgroup_store(s[i], out + 64 * i); }
}"""


def random_steps(random):
    """Each is MSL and its meaning. Most are products, so that many can join."""
    for _ in range(60):
        i, j = random.integers(COUNT, size=2)
        k = random.choice(COUNT, p=[0.6, 0.2, 0.1, 0.1])
        kinds = [
            (f"simdgroup_multiply_accumulate(s[{i}], m[{j}], m[{k}], s[{i}]);", "add"),
            (f"simdgroup_multiply_accumulate(s[{i}], m[{j}], m[0], s[{k}]);", "move"),
            (f"simdgroup_load(m[{i}], x + 64 * {j}, 8, 0, true);", "turn"),
            (f"s[{i}].thread_elements() -= s[{j}].thread_elements();", "subtract"),
            (f"if (turn == 1) m[{i}] = m[{j}];", "copy"),
            (f"simdgroup_load(m[{i}], t + {STARTS[j]});", "load"),
            (f"simdgroup_store(m[{i}], t + 64 * {j});", "store"),
        ]
        odds = np.array([22, 3, 3, 2, 1, 6, 3])
        yield *kinds[random.choice(len(kinds), p=odds / odds.sum())], i, j, k


def expected_sums(steps, x, turns):
    m, t, s = x.copy(), x.flatten(), np.array([np.eye(8)] * COUNT)
    for turn in range(turns):
        for _, kind, i, j, k in steps:
            if kind == "add":
                s[i] += m[j] @ m[k]
            elif kind == "move":
                s[i] = m[j] @ m[0] + s[k]
            elif kind == "turn":
                m[i] = x[j].T
            elif kind == "subtract":
                s[i] -= s[j]
            elif kind == "load":
                m[i] = t[STARTS[j] :][:64].reshape(8, 8)
            elif kind == "store":
                t[64 * j :][:64] = m[i].flat
            elif turn == 1:
                m[i] = m[j]
    return s


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cuda", "model"])
@pytest.mark.parametrize("seed", range(4))
def test_random_runs_of_products(device, seed, build_dir, tmp_path):
    if device == "cuda" and "cuda:0" not in ml.devices():
        pytest.skip("Not run: this machine has no CUDA device.")
    random = np.random.default_rng(seed)
    steps = list(random_steps(random))
    path = tmp_path / "run.metal"
    path.write_text(SOURCE.replace("STEPS", "\n".join(step[0] for step in steps)))
    # Small integers, so that every sum is exact.
    x = random.integers(-3, 4, size=(COUNT, 8, 8))
    out = np.full((COUNT, 8, 8), np.nan, np.float32)
    arrays = [np.append(x, 2).astype(np.float16), out]
    if device == "cuda":
        ml.load(path, device)["run"](*arrays, groups=1, group_size=32)
    else:
        ptx = ptx_of(build_dir / "bin", path, "run")
        assert "m16n8k16" in ptx
        assert "ldmatrix" in ptx
        Block(ptx).run((32, 1, 1), arrays)
    np.testing.assert_array_equal(out, expected_sums(steps, x, 2))


@pytest.mark.slow
def test_the_portable_gemm_is_all_whole_instructions(pytestconfig, build_dir):
    path = pytestconfig.rootpath / "bench" / "matrix_gemm.metal"
    ptx = ptx_of(build_dir / "bin", path, "gemm")
    assert ptx.count("mma.sync") == ptx.count("m16n8k16") == 256 // 4
    assert "movmatrix" not in ptx
