"""A barrier counts SIMD groups, so lanes that pass one by do not hold it up."""

import metalloid as ml
import numpy as np
import pytest

from .ptx import Block
from .translation import ptx_of

SOURCE = """
using namespace metal;
void wait() { threadgroup_barrier(mem_flags::mem_threadgroup); }
kernel void k(device uint* out, uint i [[thread_index_in_threadgroup]]) {
  threadgroup uint slots[64];
  uint seen = 0;
  slots[i] = i;
  for (uint turn = 0; turn < 2; ++turn) {
    if (i < 40) {
      if (i % 4 != turn) wait();
      seen += simd_sum(slots[63 - i]);
    }
    seen += simd_sum(1u);
  }
  out[i] = seen;
}
"""


@pytest.mark.parametrize("device", ["cuda", "model"])
def test_lanes_that_pass_a_barrier_by_meet_the_rest(device, build_dir, tmp_path):
    if device == "cuda" and "cuda:0" not in ml.devices():
        pytest.skip("Not run: this machine has no CUDA device.")
    path = tmp_path / "barriers.metal"
    path.write_text(SOURCE)
    out = np.zeros(64, np.uint32)
    if device == "cuda":
        ml.load(path, device)["k"](out, groups=1, group_size=64)
    else:
        Block(ptx_of(build_dir / "bin", path, "k")).run((64, 1, 1), [out])
    sums = [sum(range(32, 64))] * 32 + [sum(range(24, 32))] * 8 + [0] * 24
    np.testing.assert_array_equal(out, 2 * (np.array(sums) + 32))


def test_a_component_of_a_vector_just_stored_is_not_loaded_again(build_dir, tmp_path):
    """Threads of two SIMD groups would negate the last element twice."""
    path = tmp_path / "mend.metal"
    path.write_text("""
        kernel void k(device float2* y, device const float2* x, constant int& last,
                      uint i [[thread_index_in_threadgroup]]) {
          threadgroup float2 tile[256];
          const int n = last;
          for (int turn = 0; turn < 3; ++turn) {
            const int at = metal::min(int(i) + 64 * turn, n);
            tile[at] = x[at];
            tile[at].y = -tile[at].y;
            if (at > 0 && at != n) {
              tile[2 * n - at] = 2 * x[at];
              tile[2 * n - at].y = -tile[2 * n - at].y;
            }
          }
          threadgroup_barrier(metal::mem_flags::mem_threadgroup);
          y[i] = tile[i];
        }""")
    assert ptx_of(build_dir / "bin", path, "k").count("ld.shared") == 1
