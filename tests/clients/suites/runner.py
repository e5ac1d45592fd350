"""Runs a package's tests, unmodified, in a process of their own."""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[3]
SOURCES = ROOT / "build" / "suites"


@dataclass
class Outcome:
    counts: Counter
    launches: int
    #: Failed tests that the table does not explain.
    unexplained: list[str]
    output: str


def source_of(suite):
    folder = SOURCES / f"{suite.name.replace('-', '_')}-{suite.version}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as downloads:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            pip += ["--ignore-requires-python", "--no-binary", suite.name]
            pin = f"{suite.name}=={suite.version}"
            subprocess.run([*pip, "--dest", downloads, pin], check=True)
            with tarfile.open(next(Path(downloads).iterdir())) as archive:
                archive.extractall(SOURCES, filter="data")
    return folder


def run(suite, arguments):
    folder = source_of(suite)
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    paths = [folder / "src", folder, Path(__file__).parent / "plugins"]
    paths += [Path(each).absolute() for each in inherited if each]
    with tempfile.NamedTemporaryFile(suffix=".xml") as report:
        command = [sys.executable, "-m", "pytest", "--metalloid", "-q", "-ra"]
        # Its own settings, and not those of the repository that it is unpacked in.
        command += [
            "-c",
            "pyproject.toml",
            "-p",
            "no:cacheprovider",
            "-p",
            "as_on_a_mac",
        ]
        command += [f"--as-on-a-mac={name}" for name in suite.ask_for_a_mac]
        command += ["--continue-on-collection-errors", f"--junitxml={report.name}"]
        output = subprocess.run(
            [*command, *arguments],
            cwd=folder,
            env=os.environ
            | suite.environment
            | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout
        launches = re.search(r"^metalloid: (\d+) launch", output, re.MULTILINE)
        assert launches, output
        cases = list(ElementTree.parse(report.name).iter("testcase"))
    failed = [name_of(case) for case in cases if result_of(case) == "failed"]
    unexplained = [
        name
        for name in failed
        if not any(fnmatchcase(name, pattern) for pattern in suite.failures)
    ]
    return Outcome(
        Counter(map(result_of, cases)), int(launches[1]), unexplained, output
    )


def name_of(case):
    """As in tests.test_file.TestClass.test_name[parameters]."""
    return f"{case.get('classname')}.{case.get('name')}".lstrip(".")


def result_of(case):
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"
