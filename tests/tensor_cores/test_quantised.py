"""Small integers out of blocks of any size become the floats that they stand for."""

import numpy as np
import pytest

SOURCE = """
kernel void k(device float* y, device const uchar* blocks,
              uint i [[thread_index_in_threadgroup]]) {{
  device const {type_}* codes = (device const {type_}*)(blocks + {size} * i);
  for (int j = 0; j < 16; ++j) {{
    const {type_} x = codes[j];
    y[16 * i + j] = {value};
  }}
}}"""
TYPES = {"uchar": np.uint8, "char": np.int8, "ushort": np.uint16, "short": np.int16}
# Python reads them as MSL does.
VALUES = ["x", "x & 0xf0", "x >> 4", "(x >> 2 & 3 | (x & 3) << 4) - 32", "x & 0x7f00"]


@pytest.mark.slow
@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize(
    ("type_", "size"), [*zip(TYPES, [17, 34, 34, 48], strict=True)]
)
def test_each_code(run_source, type_, size, value):
    blocks = np.random.default_rng(0).integers(256, size=(32, size), dtype=np.uint8)
    y = np.full((32, 16), np.nan, np.float32)
    run_source(SOURCE.format(type_=type_, size=size, value=value), y, blocks)
    used = blocks[:, : 16 * np.dtype(TYPES[type_]).itemsize]
    codes = np.ascontiguousarray(used).view(TYPES[type_]).astype(int)
    np.testing.assert_array_equal(y, eval(value, {"x": codes}))
