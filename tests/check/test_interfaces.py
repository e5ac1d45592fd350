"""The ways to run the checker, and what it promises its caller."""

import json
import mmap
import re
import sys
from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

from .harness import Kernels, assert_clean, floats, fresh, only, run

kernels = Kernels("faults.metal")
ONE_GROUP = {"groups": 1, "group_size": 64}
REVERSE = {
    "name": "reverse",
    "input_names": ["x"],
    "output_names": ["y"],
    "header": "// Two lines\n// of header.",
    "source": """threadgroup float s[64];
        uint i = thread_position_in_grid.x;
        s[i] = x[i];
        y[i] = s[63 - i];""",
}


def reverse_call(size=64):
    return {
        "inputs": [floats(64)],
        "output_shapes": [(size,)],
        "output_dtypes": [np.float32],
        "grid": (64, 1, 1),
        "threadgroup": (64, 1, 1),
    }


def test_arrays_are_left_unchanged(tmp_path):
    shared = np.memmap(tmp_path / "y", np.float32, "w+", shape=100_000)
    for y in (np.zeros(100_000, np.float32), shared):
        assert_clean(
            kernels["values"].check(floats(4), y, 4, threads=y.size, group_size=64)
        )
        assert not y.any()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can move pages.")
def test_a_const_buffer_is_not_copied_and_shadow_memory_is_lazy():
    source = """
    kernel void ends(device const float* x, device float* y, constant ulong& last) {
      y[0] = x[0];
      y[last] = x[last + 1];
    }"""
    # Each is more than a copy could be made of.
    size = 2**36
    no_reserve = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000
    x, y = (np.frombuffer(mmap.mmap(-1, size, no_reserve), np.float32) for _ in "xy")
    report = ml.compile(source, device="cpu")["ends"].check(x, y, x.size - 1, threads=1)
    assert (only(report).buffer, only(report).element) == ("x", x.size)


def test_waivers():
    def check(**keywords):
        return kernels["shipped_races"].check(
            floats(64), fresh(64), 0, **ONE_GROUP, **keywords
        )

    race = only(check())
    assert f"[{race.id}]" in race.message
    for waiver in (race.id, "race", "race:s"):
        report = check(waive=[waiver])
        assert report.ok and [f.id for f in report.waived] == [race.id]
    assert not check(waive=["race:1", "race:x", "overflow"]).ok
    for keywords in (
        {"waive": ["rase"]},
        {"outputs": ["x"]},
        {"timeout": 0},
        {"waive": 3},
    ):
        with pytest.raises(ml.ArgumentError, match=r"^\[check\]"):
            check(**keywords)


def test_no_other_program_is_needed(tmp_path):
    script = (
        "import metalloid as ml, numpy as np\n"
        f"print(ml.metal_kernel(**{REVERSE!r}).check(inputs=[np.ones(64, 'f4')],\n"
        "    output_shapes=[(64,)], output_dtypes=['float32'],\n"
        "    grid=(64, 1, 1), threadgroup=(64, 1, 1)))"
    )
    bare = {"PATH": str(tmp_path), "METALLOID_CACHE_DIR": str(tmp_path / "cache")}
    text = run(sys.executable, "-c", script, status=0, folder=tmp_path, **bare)
    assert "source:4: error: read-after-write race" in text


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_fault_in_a_header_has_its_file_and_callers(
    tmp_path, monkeypatch, is_absolute
):
    monkeypatch.chdir(tmp_path)
    folder = (tmp_path if is_absolute else Path()) / "kernels"
    folder.mkdir()
    (folder / "put.h").write_text(
        "[[gnu::noinline]] void put(device float* y) {\n  y[1] = 1;\n}\n"
    )
    (folder / "k.metal").write_text(
        '#include "put.h"\nkernel void k(device float* y) { put(y); }\n'
    )
    kernel = ml.load(folder / "k.metal", device="cpu")["k"]
    finding = only(kernel.check(fresh(1), threads=1))
    assert (finding.file, finding.line) == (str(folder / "put.h"), 2)
    assert "y[1] = 1;" in finding.message
    assert f"called from {folder / 'k.metal'}:2" in finding.message


def test_metal_kernel_counts_lines_in_its_own_source():
    race = only(ml.metal_kernel(**REVERSE).check(**reverse_call()))
    assert (race.file, {race.line, race.other_line}) == ("source", {3, 4})
    assert "y[i] = s[63 - i];" in race.message and "s[i] = x[i];" in race.message


def test_every_launch_can_be_checked(capfd):
    source = REVERSE["source"].replace("x[i];", "x[i]; BARRIER")
    racy = ml.metal_kernel(**REVERSE)
    weak = ml.metal_kernel(
        **{
            **REVERSE,
            "source": source,
            "header": "#define BARRIER threadgroup_barrier(mem_flags::mem_none);",
        }
    )
    waived = ml.metal_kernel(
        **{
            **REVERSE,
            "source": REVERSE["source"].replace(
                "x[i];", "x[i]; // metalloid: waive race"
            ),
        }
    )
    ml.set_check_every_launch(True)
    try:
        with pytest.raises(ml.CheckError, match="race on threadgroup 's'"):
            racy(**reverse_call())
        with pytest.raises(ml.CheckError, match=r"output 'y': 64\.\.69"):
            weak(**reverse_call(70))
        weak(**reverse_call(70), init_value=0)
        (y,) = weak(**reverse_call())
        waived(**reverse_call())
    finally:
        ml.set_check_every_launch(False)
    np.testing.assert_array_equal(y, floats(64)[::-1])
    assert capfd.readouterr().err.count("without mem_threadgroup") == 1


def test_variable_and_pytest_option(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import metalloid as ml, numpy as np\n"
        "def test_it():\n"
        f"    ml.metal_kernel(**{REVERSE!r})(inputs=[np.ones(64, 'f4')],\n"
        "        output_shapes=[(64,)], output_dtypes=['float32'],\n"
        "        grid=(64, 1, 1), threadgroup=(64, 1, 1))\n"
    )
    script = (sys.executable, "-c", "import test_it; test_it.test_it()")
    run(*script, status=0, folder=tmp_path, METALLOID_CHECK="0")
    assert "CheckError" in run(*script, status=1, folder=tmp_path, METALLOID_CHECK="1")
    suite = (sys.executable, "-m", "pytest", "-p", "metalloid.pytest_plugin")
    assert "[race:" in run(*suite, "--metalloid-check", status=1, folder=tmp_path)


def test_command_line(build_dir, tmp_path):
    def check(*more, status):
        return run(
            build_dir / "bin" / "metalloid", "check", kernels.path, "--device", "cpu",
            "--kernel", "shipped_races", "--groups", 1, "--group-size", 64,
            "--in", "x=x.npy", "--out", "y=y.npy:64", *more,
            status=status, folder=tmp_path,
        )  # fmt: skip

    np.save(tmp_path / "x.npy", floats(64))
    assert "0 errors, 0 warnings" in check("--set", "mode=1", status=0)
    report = json.loads(check("--set", "mode=0", "--json", status=1))
    (race,) = report["findings"]
    assert (report["ok"], race["kind"], race["buffer"]) == (False, "race", "s")
    assert "1 waived" in check("--set", "mode=0", "--waive", race["id"], status=0)
    assert "no profile 'mac'" in check("--set", "mode=1", "--profile", "mac", status=1)
    assert not (tmp_path / "y.npy").exists()


def test_the_manual_shows_a_real_report():
    page = (Path(__file__).parents[2] / "docs" / "checker.md").read_text()
    source = re.search(r"```metal\n(.*?)```", page, re.S)[1]
    x, y = floats(256), fresh(256)

    def check(text):
        kernel = ml.compile(f'#line 1 "softmax.metal"\n{text}', device="cpu")["softmax"]
        return kernel.check(x, y, groups=4, group_size=64, outputs=["y"])

    assert str(check(source)) in page
    fix = "threadgroup_barrier(mem_flags::mem_threadgroup);"
    assert_clean(check(source.replace("simd_sum(e);", f"simd_sum(e); {fix}")))


def test_arrays_on_a_gpu():
    if "cuda:0" not in ml.devices():
        pytest.skip("There is no NVIDIA GPU here.")
    torch = pytest.importorskip("torch")
    x, y = torch.ones(129, device="cuda"), torch.zeros(128, device="cuda")
    grid = {"groups": 2, "group_size": 64}
    assert_clean(kernels["orders"].check(x, y, 14, **grid, outputs=["y"]))
    assert kernels["orders"].check(x, x, 14, **grid).findings[0].kind == "race"
    assert only(kernels["orders"].check(x[:128], y, 14, **grid)).element == 128
    assert not y.any()
