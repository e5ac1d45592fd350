"""`run` loses no file that it was not told to replace, and reads none amiss."""

import numpy as np
import pytest

SOURCE = """#include "step.h"
struct Options { int count; float scale; };
struct Nested { Options parts[2]; };
kernel void add(device float* y, device const float* x,
                uint i [[thread_position_in_grid]]) { y[i] += x[i] + step_size; }
kernel void pick(device float* y, constant Nested& p) { *y = p.parts[1].scale; }
"""
ADD = ("k.metal", "--kernel", "add", "--threads")


@pytest.fixture
def files(tmp_path):
    """Makes the files, and gives a function that reads them all."""
    (tmp_path / "k.metal").write_text(SOURCE, "utf-8")
    (tmp_path / "step.h").write_text("constant float step_size = 1;", "utf-8")
    (tmp_path / "p.json").write_text('{"limits": {"max_group_size": 96}}', "utf-8")
    np.save(tmp_path / "x.npy", np.arange(4, dtype="f4"))
    (tmp_path / "here").symlink_to(".")
    for name in ("k.metal", "x.npy"):
        (tmp_path / f"soft_{name}").symlink_to(name)
        (tmp_path / f"hard_{name}").hardlink_to(tmp_path / name)
    return lambda: {p: p.read_bytes() for p in tmp_path.iterdir() if p.is_file()}


@pytest.mark.parametrize(
    "saved",
    [
        *(f"--out y={name}:4" for name in ("k.metal", "step.h", "p.json", "x.npy")),
        *(f"--out y={way}k.metal:4" for way in ("soft_", "hard_", "here/")),
        *(f"--out y={way}x.npy:4" for way in ("soft_", "hard_", "here/")),
    ],
)
def test_what_is_read_is_not_replaced(metalloid, files, saved):
    before = files()
    run = ("run", *ADD, 4, "--profile", "p.json", "--in", "x=x.npy", *saved.split())
    assert "would replace" in metalloid(*run, status=1)
    assert files() == before


def test_an_input_is_known_through_its_own_link(metalloid, files):
    before = files()
    metalloid("run", *ADD, 4, "--in", "x=soft_x.npy", "--out", "y=x.npy:4", status=1)
    assert files() == before


@pytest.mark.parametrize("is_array", [True, False])
def test_the_rest_of_a_file_is_not_dropped(metalloid, files, tmp_path, is_array):
    with (tmp_path / "two.npy").open("wb") as file:
        np.save(file, np.ones(4, "f4"))
        np.save(file, np.zeros(4, "f4")) if is_array else file.write(b"notes")
    before = files()
    update = ("run", *ADD, 4, "--in", "x=x.npy", "--inout", "y=two.npy")
    assert "more bytes after its array" in metalloid(*update, status=1)
    assert files() == before
    metalloid("run", *ADD, 4, "--in", "x=two.npy", "--inout", "y=x.npy")
    assert np.load(tmp_path / "x.npy").tolist() == [2, 3, 4, 5]


def test_an_unseen_axis_is_refused(metalloid, files):
    line = (*ADD, "2,2", "--in", "x=x.npy", "--out", "y=y.npy:4")
    before = files()
    assert "cannot tell them apart" in metalloid("run", *line, status=1)
    assert files() == before
    assert metalloid.json("check", *line, status=1)["findings"][0]["id"] == "limit"


@pytest.mark.usefixtures("files")
def test_records_have_the_structs_fields(metalloid, tmp_path):
    fields = [("count", "i4"), ("scale", "f4")]
    line = ("k.metal", "--kernel", "pick", "--threads", 1, "--in", "p=p.npy")
    line += ("--out", "y=y.npy:1")
    np.save(tmp_path / "p.npy", np.ones((), [("parts", fields, 2)]))
    metalloid("run", *line)
    assert np.load(tmp_path / "y.npy") == 1
    np.save(tmp_path / "p.npy", np.ones((), [("parts", fields[::-1], 2)]))
    assert "'parts[0].scale'" in metalloid("run", *line, status=1)
    assert metalloid.json("check", *line, status=1)["findings"][0]["id"] == "limit:p"
