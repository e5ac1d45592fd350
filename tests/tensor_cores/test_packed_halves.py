"""What the library's functions become on CUDA. No GPU is needed."""

import re

from .translation import ptx_of

SOURCE = """
using namespace metal;
kernel void blend(device half4* y, const device half4* x, constant half& a,
                  uint i [[thread_position_in_grid]]) {
  y[i] = fma(x[i], y[i], x[i + 1]) * a + x[i] - x[i + 2];
}
"""


def test_half_vectors_use_packed_instructions(build_dir, tmp_path):
    path = tmp_path / "blend.metal"
    path.write_text(SOURCE)
    ptx = ptx_of(build_dir / "bin", path, "blend")
    arithmetic = re.findall(r"\b(add|sub|mul|fma|cvt)(?:\.rn)?\.(f16x2|f16|f32)\b", ptx)
    pairs = [(name, "f16x2") for name in ("fma", "fma", "sub")]
    assert sorted(arithmetic) == sorted(2 * pairs)
