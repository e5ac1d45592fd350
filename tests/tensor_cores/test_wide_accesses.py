"""Random loops give the same results whether or not their strides are round."""

import metalloid as ml
import numpy as np
import pytest

from .translation import run_on_model

TYPES = {"uchar": np.uint8, "ushort": np.uint16, "uint": np.uint32}
SOURCE = """
kernel void k(device const {element}* x, device {element}* y, constant int& start,
              constant int& pitch, constant int& turns,
              uint i [[thread_index_in_threadgroup]]) {{
  for (int turn = 0; turn < turns; ++turn) {{
    const {index} at = {place};
    for (int j = 0; j < {count}; ++j) {{
      y[(turn * 32 + i) * {count} + j] = x[{index}(at + j)] + turn;
    }}
  }}
}}"""
# Python reads them as MSL does.
PLACES = [
    "i * pitch + start + 16 * turn",
    "(i + turn) * pitch * 2 + 4",
    "(start >> 1) + 8 * i + turn * pitch",
    "(i * 16 | start) + pitch * (turn & 1)",
    "i * pitch + 2 * turn + 250",
    "start * pitch + 48 * i",
]
INDEX_LIMITS = {"uchar": 2**8, "ushort": 2**16, "int": 2**31, "long": 2**62}
ARGUMENTS = [(0, 16), (32, 48), (16, 20), (2, 16), (8, 7), (3, 1)]


def check(run, element, index, place, count):
    x = np.random.default_rng(0).integers(200, size=4096).astype(TYPES[element])
    turn, i, j = np.ogrid[:3, :32, :count]
    for start, pitch in ARGUMENTS:
        y = np.zeros((3, 32, count), x.dtype)
        run(x, y, np.int32(start), np.int32(pitch), np.int32(3))
        at = eval(place, {"i": i, "turn": turn, "start": start, "pitch": pitch})
        expected = x[(at + j) % INDEX_LIMITS[index]] + turn
        np.testing.assert_array_equal(y, expected, f"{place} at {start}, {pitch}")


def random_case(seed, folder):
    random = np.random.default_rng(seed)
    case = {
        "element": random.choice(list(TYPES)),
        "index": random.choice(list(INDEX_LIMITS)),
        "place": PLACES[seed % len(PLACES)],
        "count": random.choice([2, 3, 4, 8, 12]),
    }
    path = folder / "loop.metal"
    path.write_text(SOURCE.format(**case))
    return path, case


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_on_the_model(seed, build_dir, tmp_path):
    path, case = random_case(seed, tmp_path)
    programs = build_dir / "bin"
    check(lambda *all_: run_on_model(programs, path, "k", (32, 1, 1), all_), **case)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(48))
def test_on_cuda_with_views_at_any_offset(seed, tmp_path):
    if "cuda:0" not in ml.devices():
        pytest.skip("Not run: this machine has no CUDA device.")
    cupy = pytest.importorskip("cupy")
    path, case = random_case(seed, tmp_path)
    kernel = ml.load(path, "cuda")["k"]
    for skipped in (0, 1, 2):

        def run(x, y, *numbers, skipped=skipped):
            view = cupy.asarray(np.append(x[:skipped], x))[skipped:]
            out = cupy.asarray(y)
            kernel(view, out, *numbers, groups=1, group_size=32)
            y[...] = out.get()

        check(run, **case)
