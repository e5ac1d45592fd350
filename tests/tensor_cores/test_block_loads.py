"""The PTX that reads a quantised block, whose size need not be a multiple of 4."""

import re

import pytest

from .translation import ptx_of


@pytest.mark.parametrize(("scale", "loads"), [("ushort", ["16"] * 2), ("uint", ["32"])])
def test_cuda_reads_a_block_no_wider_than_it_is_aligned(
    build_dir, tmp_path, scale, loads
):
    path = tmp_path / "block.metal"
    path.write_text(
        f"struct Block {{ {scale} scale; uchar bits[4]; }};"
        + """
        kernel void k(device const Block* block, device uint* out) {
          *out = *(device const uint*)block->bits;
        }"""
    )
    ptx = ptx_of(build_dir / "bin", path, "k")
    assert re.findall(r"ld\.global[.\w]*\.[a-z](\d+)", ptx) == loads
