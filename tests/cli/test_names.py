"""A file's name, a kernel's name or a define stays text wherever it goes."""

import re

import numpy as np
import pytest

# Each would stop the compiler, or change the result, if it were read as code.
FILE_NAME = '@x -DVALUE=2 "\n#error name\n*?\\'
KERNEL_NAME = "../../-o x */ ); #error $(touch y) {} %n"
SOURCE = f"""
template <int N> kernel void f(device int* y, uint i [[thread_position_in_grid]]) {{
  if (i < 1) y[i] = N * VALUE;
}}
template [[host_name("{KERNEL_NAME}")]] kernel decltype(f<3>) f<3>;
"""


def test_names_reach_no_flag_path_or_code(metalloid, tmp_path, monkeypatch):
    (tmp_path / FILE_NAME).write_text(SOURCE)
    monkeypatch.setenv("METALLOID_CACHE_DIR", str(tmp_path / "a" / "b" / "cache"))

    source = (FILE_NAME, "--kernel", KERNEL_NAME, "-D", "VALUE=7 /* -fplugin=z */")
    metalloid("run", *source, "--threads", 1, "--out", "y=y.npy:1")
    assert np.load(tmp_path / "y.npy").tolist() == [21]
    metalloid("tune", *source, "--threads", 1, "--out", "y=y.npy:1")

    files = {str(p.relative_to(tmp_path)) for p in tmp_path.rglob("*") if p.is_file()}
    cached = files - {"y.npy", FILE_NAME}
    assert cached
    for path in cached:
        assert re.fullmatch(r"a/b/cache/(kernels-.|tuning)/[\w-]+\.\w+", path)

    cuda = metalloid("translate", *source, "--target", "cuda")
    assert "touch y" not in cuda
    assert "\n#error name" not in cuda


@pytest.mark.parametrize("target", ["cpu", "cuda", "metal"])
@pytest.mark.parametrize("value", ["1\n#error x", "1\r#error x"])
def test_a_define_starts_no_directive(metalloid, tmp_path, target, value):
    (tmp_path / "k.metal").write_text("kernel void k(device int& y) { y = 1; }")
    text = metalloid("translate", "k.metal", "--target", target, f"-DA={value}")
    assert not re.search(r"[\r\n] *# *error", text)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--constant=c); int z=1", "no function constant 'c); int z'"),
        ("--constant=c=1); int z(", "is not a number"),
        ("-D-include x=1", "not a macro's name"),
        ("-DA=1 \\\n#error x", "stray character"),
    ],
)
def test_bad_names_and_values_are_refused(metalloid, tmp_path, option, words):
    (tmp_path / "k.metal").write_text(
        "constant int c [[function_constant(0)]];kernel void k(device int& y) {y = c;}"
    )
    translate = ("translate", "k.metal", "--target", "cpu", option)
    status = 2 if "number" in words else 1
    assert words in metalloid(*translate, status=status)
