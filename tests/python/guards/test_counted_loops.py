"""A thread that runs alone tests a loop's whole range of addresses before it."""

import numpy as np
import pytest

SOURCE = """
[[max_total_threads_per_threadgroup(1)]]
kernel void f(device int* y, device const int* x, device const int* given) {
  // From memory, so that the host cannot refuse the launch beforehand.
  const long first = given[0];
  const uint count = given[1];
  LOOP
}
"""
# Each adds 1 to `count` runs of so many elements.
LOOPS = {
    "flat": (1, "for (uint i = 0; i < count; ++i) y[first + i] = x[i] + 1;"),
    "nested": (
        8,
        "for (ulong i = 0; i < count; ++i) for (ulong k = 0; k < 8; ++k)"
        " y[first + 8 * i + k] = x[8 * i + k] + 1;",
    ),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_only_the_elements_outside_are_dropped(ml, loop):
    run, text = LOOPS[loop]
    kernel = ml.compile(SOURCE.replace("LOOP", text), "cpu")["f"]
    x = np.arange(64, dtype=np.int32)
    for first, length in [(0, 64), (0, 0), (1, 64), (-1, 64), (56, 8), (57, 8)]:
        whole = np.zeros(96, np.int32)
        expected = whole.copy()
        places = np.arange(first, first + length)
        is_inside = (places >= 0) & (places < 64)
        expected[16 + places[is_inside]] = x[:length][is_inside] + 1
        arguments = whole[16:80], x, np.array([first, length // run], np.int32)
        if is_inside.all():
            kernel(*arguments, threads=1)
        else:
            with pytest.raises(ml.Error, match="'y'"):
                kernel(*arguments, threads=1)
        np.testing.assert_array_equal(whole, expected)
