"""gdb, perf, ncu and clangd on real kernels."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import metalloid as ml
import numpy as np
import pytest

from .harness import run

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "debugging.md").read_text()
SLOW = """import metalloid as ml, numpy as np, sys
kernel = ml.compile('''kernel void slow(device float* y,
    uint i [[thread_position_in_grid]]) {
  float v = y[i];
  for (int k = 0; k < 200000; ++k) v = v * v + 0.1f;
  y[i] = v;
}''', device=sys.argv[1])["slow"]
y = np.zeros(4096, "f4")
kernel(y, threads=y.size)
assert np.allclose(y, 0.1127017)
"""


def program(name):
    if shutil.which(name) is None:
        pytest.skip(f"{name} is not installed.")
    return name


def in_gdb(commands, words, folder):
    options = [word for command in commands for word in ("-ex", command)]
    variables = {
        "METALLOID_DEBUG": "1",
        "METALLOID_THREADS": "1",
        "TMPDIR": str(folder),
    }
    gdb = (program("gdb"), "-nx", "-batch", *options, "--args", *words)
    return run(*gdb, status=0, folder=folder, **variables)


def test_the_manuals_session(build_dir, tmp_path):
    (tmp_path / "norm.metal").write_text(
        re.search(r"```metal\n(.*?)```", PAGE, re.S)[1]
    )
    np.save(tmp_path / "x.npy", np.arange(64, dtype="f"))
    _, start, *session = re.search(r"```console\n(.*?)```", PAGE, re.S)[1].splitlines()
    words = shlex.split(start.partition("--args metalloid")[2])
    commands = [line[6:] for line in session if line.startswith("(gdb) ")]
    text = in_gdb(
        [*commands, "backtrace"], [build_dir / "bin" / "metalloid", *words], tmp_path
    )
    for line in session:
        assert line.startswith("(gdb) ") or line in text.splitlines(), text
    assert re.search(r"#0 .*norm \(x=0x\w+, y=0x\w+, i=35\) at norm.metal:4", text), (
        text
    )


@pytest.mark.slow
def test_gdb_in_a_function_of_a_string(tmp_path):
    script = """import metalloid as ml, numpy as np
header = '''struct Pair { float a; int b; };
float twice(Pair p) {
  float first = p.a;
  return first + p.a;
}'''
source = "uint i = thread_position_in_grid.x;\\ny[i] = twice({x[i], 7});"
print(*ml.metal_kernel("k", ["x"], ["y"], source, header)(
    inputs=[np.arange(4, dtype="f4")], output_shapes=[(4,)], output_dtypes=["float32"],
    grid=(4, 1, 1), threadgroup=(4, 1, 1))[0])"""
    commands = [
        "set breakpoint pending on",
        "break header:4 if thread_position_in_grid.x == 2",
        "run",
        "print p",
        "backtrace",
        "print first",
        "continue",
    ]
    text = in_gdb(commands, [sys.executable, "-c", script], tmp_path)
    for words in ("return first", "{a = 2, b = 7}", "at source:2", "$2 = 2"):
        assert words in text, text


@pytest.mark.slow
def test_perf_names_the_kernel_and_its_lines(tmp_path):
    record = (
        program("perf"),
        "record",
        "-o",
        "perf.data",
        "-N",
        "-e",
        "cpu-clock:u",
        "-F",
        200,
    )
    variables = {"METALLOID_DEBUG": "lines", "TMPDIR": str(tmp_path)}
    try:
        run(*record, "true", status=0, folder=tmp_path)
    except AssertionError:
        pytest.skip("perf may not record here.")
    run(
        *record,
        sys.executable,
        "-c",
        SLOW,
        "cpu",
        status=0,
        folder=tmp_path,
        **variables,
    )
    report = (
        "perf",
        "report",
        "-i",
        "perf.data",
        "--stdio",
        "--sort",
        "symbol,srcline",
        "-S",
        "kernel_slow",
    )
    text = run(*report, status=0, folder=tmp_path)
    assert re.search(r"%.*<source>:4", text), text


@pytest.mark.parametrize("setting", ["0", "1", "lines"])
def test_ptx_has_lines_only_when_asked(build_dir, tmp_path, setting):
    (tmp_path / "k.metal").write_text(
        "kernel void k(device int* y) {\nint v = *y;\n*y = v * v; }"
    )
    command = (
        build_dir / "bin" / "metalloid",
        "translate",
        "k.metal",
        "--target",
        "cuda",
    )
    ptx = run(*command, status=0, folder=tmp_path, METALLOID_DEBUG=setting)
    assert bool(re.search(r"\.loc\s+1 3 ", ptx)) == (setting != "0"), ptx
    assert not re.search(r"\.target.*debug", ptx)


def test_ncu_names_the_kernel_and_its_lines_on_a_gpu(tmp_path):
    if "cuda:0" not in ml.devices():
        pytest.skip("There is no NVIDIA GPU here.")
    variables = {"METALLOID_DEBUG": "lines", "TMPDIR": str(tmp_path)}
    words = (
        program("ncu"),
        "--section",
        "SourceCounters",
        "--import-source",
        "yes",
        "-o",
        "r",
    )
    run(
        *words,
        sys.executable,
        "-c",
        SLOW,
        "cuda:0",
        status=0,
        folder=tmp_path,
        **variables,
    )
    show = ("ncu", "-i", "r.ncu-rep", "--page", "source", "--print-source", "cuda,sass")
    text = run(*show, status=0, folder=tmp_path)
    assert "msl_slow" in text and "v * v + 0.1f" in text, text


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bounds", "order", "values"])
def test_clangd_takes_correct_kernels_and_sees_a_typo(tmp_path, name):
    shutil.copytree(ROOT / "editors" / "clangd", tmp_path, dirs_exist_ok=True)
    corpus = Path(__file__).with_name("corpus")
    shutil.copy(corpus / "common.h", tmp_path)
    source = (corpus / f"correct_{name}.metal").read_text()
    (tmp_path / "k.metal").write_text(
        source
        + "kernel void k(threadgroup int* s [[threadgroup(0)]]) { *s = simd_sun(1); }"
    )
    command = (program("clangd"), "--check=k.metal", "--check-lines=1")
    (error,) = re.findall(
        r"^E\[.*Line.*", run(*command, status=3, folder=tmp_path), re.M
    )
    assert "simd_sun" in error
