"""Sources, profiles, paths and locales as people have them: the clean result."""

import codecs
import os
import shutil
import subprocess
import sys

import metalloid as ml
import numpy as np
import pytest

HEADER = "// Größe\n#define SCALE(x) \\\n  ((x) * 2.5)\n"
SOURCE = """// déjà vu
#include "scale.h"
#define OFFSET \\
  0.25
kernel void k(device float* y, uint i [[thread_position_in_grid]]) {
  y[i] = SCALE(i) + OFFSET + __LINE__; /* £ */
}
"""
EXPECTED = [6.25, 8.75, 11.25]
PROFILE = '{\n  "description": "Zoë\'s",\n  "limits": {"max_group_size": 96}\n}\n'

FORMS = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "latin-1": lambda text: text.encode("latin-1"),
    "blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
}

RUN = ("--threads", 3, "--out", "y=y.npy:3")


def write_sources(folder, save=str.encode):
    (folder / "scale.h").write_bytes(save(HEADER))
    (folder / "k.metal").write_bytes(save(SOURCE))


def result_of(library):
    y = np.full(3, np.nan, "f4")
    library["k"](y, threads=3)
    return y.tolist()


@pytest.mark.parametrize("form", FORMS)
def test_sources(metalloid, tmp_path, monkeypatch, form):
    write_sources(tmp_path, FORMS[form])
    metalloid("run", "k.metal", *RUN)
    assert np.load(tmp_path / "y.npy").tolist() == EXPECTED
    monkeypatch.chdir(tmp_path)
    assert result_of(ml.load("k.metal", device="cpu")) == EXPECTED
    assert result_of(ml.compile(FORMS[form](SOURCE), device="cpu")) == EXPECTED


def test_utf16_with_no_mark_is_refused():
    with pytest.raises(ml.CompileError):
        ml.compile("kernel void k() {}".encode("utf-16-le"), device="cpu")["k"]


@pytest.mark.parametrize("form", FORMS)
def test_metal_is_given_utf8(metalloid, tmp_path, form):
    text = "// é\nkernel void k() {}\n"
    (tmp_path / "k.metal").write_bytes(FORMS[form](text))
    given = metalloid("translate", "k.metal", "--target", "metal")
    if form == "latin-1":  # It is written out from its tokens.
        assert given.isascii() and "".join(given.split()).endswith("kernelvoidk(){}")
    else:
        assert given.split() == text.split()


PROFILE_FORMS = {
    **FORMS,
    "comments": lambda text: f"// Mine\n{text} /* ! */".encode(),
    "point": lambda text: text.replace("96", "96.0").encode(),
}


@pytest.mark.parametrize("form", PROFILE_FORMS)
def test_profiles(metalloid, tmp_path, form):
    path = tmp_path / "mine.json"
    path.write_bytes(PROFILE_FORMS[form](PROFILE))
    (tmp_path / "k.metal").write_text("kernel void k() {}")
    plan = metalloid.json("plan", "k.metal", "--threads", 1, "--profile", path)
    assert plan["max_group_size"] == 96
    device = ml.Device("cpu", profile=str(path))
    assert ml.compile("kernel void k() {}", device)["k"].max_group_size == 96


def test_a_broken_profile_is_refused_with_the_place(tmp_path):
    (tmp_path / "mine.json").write_text(PROFILE.replace("96}", "9,6}"))
    with pytest.raises(ml.ArgumentError, match="line 3"):
        ml.Device("cpu", profile=str(tmp_path / "mine.json"))


ODD_NAME = "-a b 'c' \"d\" $e `f` %s {0} \\ ??, 名前 имя \n" + os.fsdecode(b"\xe9")


def test_odd_names_in_every_path(metalloid, tmp_path, monkeypatch):
    if sys.platform == "darwin":
        pytest.skip("macOS takes only UTF-8 in a file's name.")
    odd = tmp_path / ODD_NAME
    for folder in ("include", "cache", "tmp"):
        (odd / folder).mkdir(parents=True)
    write_sources(odd / "include")
    source = (odd / "include" / "k.metal").rename(odd / ODD_NAME)
    (odd / "p.json").write_text(PROFILE)
    monkeypatch.setenv("METALLOID_CACHE_DIR", str(odd / "cache"))
    monkeypatch.setenv("TMPDIR", str(odd / "tmp"))

    options = ("-I", odd / "include", "--profile", odd / "p.json", "--threads", 3)
    metalloid.json("run", source, *options, "--out", f"y={odd}/y.npy:3")
    assert np.load(odd / "y.npy").tolist() == EXPECTED
    assert metalloid.json("check", source, *options, "--inout", f"y={odd}/y.npy")["ok"]

    device = ml.Device("cpu", profile=str(odd / "p.json"))
    library = ml.load(source, device, [odd / "include"])
    assert result_of(library) == EXPECTED
    assert "3" in str(library["k"].plan(threads=3))
    report = library["k"].check(np.zeros(2, "f4"), threads=3)
    assert [(f.kind, f.line) for f in report.findings] == [("out-of-bounds", 6)]
    assert "名前" in report.findings[0].file
    assert "名前" in str(report)
    assert list((odd / "cache").glob("*/*.kernel"))
    assert not list((odd / "tmp").iterdir())


IN_A_LOCALE = """
import locale, numpy as np, metalloid as ml
locale.setlocale(locale.LC_ALL, "")
assert locale.localeconv()["decimal_point"] == ","
k = ml.compile('''constant float I [[function_constant(0)]];
  kernel void k(device float* y, constant float& a) { *y = I + 1.5 * D + a; }''',
  "cpu", defines={"D": 2.5}, constants={"I": 1000.25})["k"]
y = np.zeros(1, "f4")
k(y, 0.5, threads=1)
print(y[0])
try:
  ml.compile("kernel void k() {\\n MISSING; }", "cpu")["k"](threads=1)
except ml.CompileError as error:
  print(ascii(str(error)))
"""


@pytest.mark.slow
def test_turkish_with_its_decimal_comma(metalloid, tmp_path, monkeypatch):
    name = "tr_TR.ISO-8859-9"
    build = ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / name]
    if not shutil.which(build[0]) or subprocess.run(build).returncode != 0:
        pytest.skip("localedef cannot build Turkish: apt install locales")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    monkeypatch.setenv("LC_ALL", name)
    monkeypatch.setenv("METALLOID_CACHE", "0")

    output = subprocess.check_output([sys.executable, "-c", IN_A_LOCALE], text=True)
    assert output.startswith("1004.5\n")
    assert "<source>:2: " in output

    (tmp_path / "k.metal").write_text(
        "kernel void k(device float& y, constant float& a) { y = a * 1.5; }"
    )
    metalloid("run", "k.metal", "--threads", 1, "--out", "y=y.npy", "--set", "a=0.5")
    assert np.load(tmp_path / "y.npy") == 0.75
