"""Checking a whole program: going on, waivers from outside, SARIF and samples."""

import json
import sys

import metalloid as ml
import numpy as np
import pytest

from .harness import Kernels, floats, fresh, only, run

PROGRAM = '''import metalloid as ml, numpy as np

SOURCE = """
    uint i = thread_position_in_grid.x;
    float sum;
    y[i] = sum + x[i];
"""

def call(name, source, size):
    (y,) = ml.metal_kernel(name, ["x"], ["y"], source)(
        inputs=[np.ones(8, "f4")], output_shapes=[(size,)],
        output_dtypes=["float32"], grid=(8, 1, 1), threadgroup=(8, 1, 1))

def test_sum():
    for name in ("first", "first", "a" * 200):
        call(name, SOURCE, 8)

def test_pad():
    for size in (9, 10):
        call("pad", "y[thread_position_in_grid.x] = x[0];", size)

if __name__ == "__main__":
    test_sum(), test_pad(), print("the end")
'''
SUITE = (sys.executable, "-m", "pytest", "-p", "metalloid.pytest_plugin")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "test_it.py").write_text(PROGRAM)
    (tmp_path / "pytest.ini").touch()
    return tmp_path


def test_a_program_goes_on_and_fails_at_its_end(project):
    def text_of(status):
        words = (sys.executable, "test_it.py")
        return run(*words, status=status, folder=project, METALLOID_CHECK="report")

    text = text_of(1)
    assert "the end" in text and "a" * 100 not in text
    assert text.count("[uninitialized:4]") == text.count("[unwritten:y]") == 1
    assert "Checked 5 launches of 3 kernels: 2 errors, 0 warnings." in text
    (project / "pyproject.toml").write_text(
        '[tool.metalloid]\nwaive = ["uninitialized:sum", "unwritten:y@pad"]'
    )
    assert "0 errors, 0 warnings, 5 waived" in text_of(0)


def test_a_program_goes_on_past_the_guards(project):
    script = (
        "from test_it import call\n"
        "for index in ('', ' * uint(x[0])'):\n"
        "    call('k', f'y[thread_position_in_grid.x{index}] = 1;', 4)\n"
        "print('the end')"
    )
    settings = {"METALLOID_CHECK": "report", "METALLOID_DEVICE": "cpu"}
    text = run(sys.executable, "-c", script, status=1, folder=project, **settings)
    assert "the end" in text and "write past the end of 'y'" in text


def test_pytest_goes_on_and_writes_sarif(project):
    options = ("--metalloid-check-report", "--metalloid-sarif", "found.sarif")
    text = run(*SUITE, *options, status=1, folder=project)
    assert "2 passed" in text and text.count("[uninitialized:4]") == 1
    sarif = json.loads((project / "found.sarif").read_text())
    places = {
        result["ruleId"]: result["locations"][0]["physicalLocation"]
        for result in sarif["runs"][0]["results"]
    }
    lines = PROGRAM.splitlines()
    assert sarif["version"] == "2.1.0"
    assert {
        (kind, at["artifactLocation"]["uri"], lines[at["region"]["startLine"] - 1])
        for kind, at in places.items()
    } == {
        ("uninitialized", "test_it.py", "    y[i] = sum + x[i];"),
        ("unwritten", "test_it.py", "def test_pad():"),
    }


def test_pytest_counts_a_launch_that_failed_its_check(project):
    text = run(*SUITE, "--metalloid-check", status=1, folder=project)
    assert "2 failed" in text and "no kernel ran" not in text
    assert "metalloid: 2 launches of 2 kernels, all checked" in text


def test_the_command_line_writes_sarif(build_dir, tmp_path):
    (tmp_path / "my k.metal").write_text("kernel void k(device int* y) {\ny[1] = 1; }")

    def check(sarif):
        return run(
            build_dir / "bin" / "metalloid", "check", "my k.metal", "--device", "cpu",
            "--threads", 1, "--out", "y=y.npy:1", "--sarif", sarif,
            status=1, folder=tmp_path,
        )  # fmt: skip

    check("k.sarif")
    results = json.loads((tmp_path / "k.sarif").read_text())["runs"][0]["results"]
    assert [(r["ruleId"], r["level"], r["locations"]) for r in results] == [
        (kind, "error", [{"physicalLocation": {
            "artifactLocation": {"uri": "my%20k.metal"}, "region": {"startLine": line},
        }}])
        for kind, line in (("out-of-bounds", 2), ("unwritten", 1))
    ]  # fmt: skip


def check_short(source="", other=""):
    text = f"""kernel void other() {{ {other}
    }}
    kernel void k(device int* y) {{
      {source}
    }}"""
    return ml.compile(text, device="cpu")["k"].check(
        fresh(1, np.int32), threads=1, outputs="y"
    )


def test_a_comment_in_its_kernel_waives_a_finding_with_no_line():
    assert check_short("// metalloid: waive race, unwritten:y").ok
    assert not check_short("// metalloid: waive unwritten:z").ok
    assert not check_short(other="// metalloid: waive unwritten").ok


@pytest.mark.parametrize(
    ("text", "is_waived"),
    [
        ("[tool.metalloid]\nwaive = ['unwritten']", True),
        (
            '\ufeff[ tool."metalloid" ]\r\nwaive = [ # Why.\r\n"unwritten:y@k",\r\n]',
            True,
        ),
        ('[tool]\nmetalloid = { waive = ["unwritten@<source>"] }', True),
        (
            'a = [{b = 1}, """]\n"""]\n[[c]]\nd = 1.5\n[tool.metalloid]\nwaive = []',
            False,
        ),
        ("a = '''\n[tool.metalloid]\nwaive = ['unwritten']\n'''", False),
        ("[tool.metalloid]\nwaive = ['unwritten@other', 'race']", False),
        ("[tool.metalloid2]\nwaive = ['unwritten']", False),
    ],
)
def test_waivers_in_the_project_file(tmp_path, monkeypatch, text, is_waived):
    (tmp_path / "pyproject.toml").write_bytes(text.encode())
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    assert check_short().ok == is_waived


@pytest.mark.parametrize(
    "text",
    ["waive = 'race'", "waive = [1]", "waive = ['rase']", "wave = []", "waive = ['a"],
)
def test_a_bad_project_file(tmp_path, monkeypatch, text):
    (tmp_path / "pyproject.toml").write_text(f"[tool.metalloid]\n{text}")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ml.ArgumentError, match=r"^\[check\] .*pyproject\.toml"):
        check_short()


GATHER = """kernel void k(device float* y, device const float* x, device const uint* j,
    constant uint& turns, uint i [[thread_position_in_grid]]) {
  for (uint turn = 0; turn < turns; ++turn) y[i] = x[j[i]];
}"""


@pytest.mark.parametrize(
    ("threads", "turns", "least", "most"),
    [(2**16 + 64, 1, 1024, 1024), (2**19, 1, 1016, 1024), (2**16, 64, 490, 520)],
)
def test_a_sample_spends_the_whole_budget_all_over(threads, turns, least, most):
    kernel = ml.compile(GATHER, device="cpu")["k"]
    for start in np.array([0.3, 0.55, 0.8]) * threads:
        j = np.zeros(threads, np.uint32)
        j[int(start) :][: threads // 100] = 4
        report = kernel.check(
            fresh(threads), floats(4), j, turns,
            threads=threads, group_size=64, max_threads=2**16,
        )  # fmt: skip
        assert not report.ok and least <= report.groups_checked <= most
        assert report.sampled and "Checked only a sample" in str(report)


def test_buffers_that_overlap_keep_their_own_bounds():
    whole = floats(256)
    report = Kernels("faults.metal")["orders"].check(
        whole[:64], whole[32:], 14, groups=1, group_size=64, waive="race"
    )
    assert [(f.kind, f.severity, f.buffer) for f in report.findings] == [
        ("out-of-bounds", "error", "x"),
        ("limit", "warning", "y"),
    ]


@pytest.mark.parametrize("value", ["half(x[0])", "half4(float4(x[0])).x", "int(x[0])"])
def test_a_number_too_large_for_a_half_is_a_warning(value):
    source = f"kernel void k(device half* y, device const float* x) {{ *y = {value}; }}"
    kernel = ml.compile(source, device="cpu")["k"]

    def check(number):
        return kernel.check(fresh(1, np.float16), np.float32([number]), threads=1)

    assert not check(65519).findings
    finding = only(check(-65520))
    assert (finding.kind, finding.severity) == ("overflow", "warning")
