"""Each pass runs alone on NAME.ll, and FileCheck judges what it prints."""

import re
import subprocess
from pathlib import Path

import pytest

CASES = sorted(Path(__file__).parent.glob("*.ll"))


@pytest.fixture(scope="module")
def file_check(build_dir):
    settings = (build_dir / "CMakeCache.txt").read_text("utf-8")
    return re.search(r"METALLOID_FILECHECK:\w+=(.*)", settings)[1]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_pass(case, build_dir, file_check):
    compiler = build_dir / "libexec" / "metalloid" / "metalloid-compiler"
    printed = case.read_text("utf-8")
    for command in ([compiler, "--pass", case.stem], [file_check, case]):
        done = subprocess.run(command, input=printed, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed = done.stdout


def test_every_pass_has_a_case(pytestconfig):
    sources = (pytestconfig.rootpath / "src" / "compiler").rglob("*.cpp")
    text = "".join(source.read_text("utf-8") for source in sources)
    named = set(re.findall(r'NamedPass \w+\(\s*"([\w-]+)"', text))
    assert named == {case.stem for case in CASES}
