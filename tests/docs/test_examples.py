"""Runs the manual's examples. docs/development.md says how they are written."""

import ast
import doctest
import importlib.util
import os
import re
import shlex
import subprocess
import sys

import pytest

from .pages import MANUAL, ROOT, commands_of, stated_lines

QUICK_PAGES = ("README.md", "docs/python.md", "docs/command-line.md")
FRAMEWORKS = ("mlx", "tinygrad", "torch")

LEFT_OUT = {
    r"\./dev |cmake -[BS] |cmake --build ": "it builds the project",
    r"pip install |sudo ": "it installs packages",
    r"build/bin/bench_|python bench/": "it is a benchmark",
    r"build/bin/(test|fuzz)_|pytest |ctest |tests/|scripts/": "it runs other tests",
}


def program_of(command):
    """The command, without the variables that it sets."""
    return re.sub(r"^(\w+=\S* +)*(\.venv/bin/)?", "", command.text)


def reason_to_leave_out(command):
    reasons = (
        why for start, why in LEFT_OUT.items() if re.match(start, program_of(command))
    )
    return next(reasons, None)


def commands_to_run(page):
    return [
        command
        for block in page.examples("sh", "console")
        for command in commands_of(block)
        if not reason_to_leave_out(command)
    ]


@pytest.fixture
def shell(tmp_path, build_dir):
    """Runs a command as a reader would, in a folder that stands for a clone."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").symlink_to(build_dir)
    programs = [build_dir / "bin", os.path.dirname(sys.executable), os.environ["PATH"]]
    packages = [
        build_dir / "python",
        *os.environ.get("PYTHONPATH", "").split(os.pathsep),
    ]
    variables = {
        **os.environ,
        "PATH": os.pathsep.join(map(str, programs)),
        "PYTHONPATH": os.pathsep.join(map(str, filter(None, packages))),
        "METALLOID_DEVICE": "cpu",
    }

    def run(command, statuses=(0,)):
        done = subprocess.run(
            ["bash", "-c", f'python() {{ "$0" "$@"; }}; {command}', sys.executable],
            cwd=tmp_path,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert done.returncode in statuses, f"{command}\n{done.stdout}"
        return done.stdout

    return run


def assert_prints(output, blocks):
    lines = iter(output.splitlines())
    for stated in stated_lines(blocks):
        # The search moves on through the lines, so their order counts.
        assert stated in lines, f"{stated!r} is not where it is said to be:\n{output}"


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page,
            id=page.name,
            marks=[] if page.name in QUICK_PAGES else pytest.mark.slow,
        )
        for page in MANUAL
        if page.examples("python") or commands_to_run(page)
    ],
)
def test_python_and_shell(page, shell, tmp_path):
    code = "".join(block.text for block in page.blocks if not block.needs)
    for name in FRAMEWORKS:
        is_used = re.search(rf"^(import|from) {name}\b", code, re.M)
        if is_used and not importlib.util.find_spec(name):
            pytest.skip(f"The example needs {name}.")
    for block in page.blocks:
        if block.file:
            (tmp_path / block.file).write_text(block.text)

    if blocks := page.examples("python"):
        (tmp_path / "page.py").write_text("\n".join(block.text for block in blocks))
        assert_prints(shell("python page.py"), blocks)
    for command in commands_to_run(page):
        if command.output is None:
            shell(command.text)
            continue
        # A page may show a refusal or a finding, which ends with status 1.
        output = shell(command.text, statuses=(0, 1))
        assert doctest.OutputChecker().check_output(
            command.output, output, doctest.ELLIPSIS
        ), f"{command.text}\n{output}"


@pytest.mark.slow
def test_cpp(shell, tmp_path, build_dir):
    """All pages share one compile, each as a function."""
    pages = [page.examples("cpp") for page in MANUAL]
    blocks = [block for page in pages for block in page]
    assert blocks
    head = re.compile(r"^(?:#include|using namespace) .*\n", re.M)
    text = "".join(line for block in blocks for line in head.findall(block.text))
    text += "int main() {\n"
    for page in pages:
        text += f"{{\n{''.join(head.sub('', block.text) for block in page)}}}\n"
    (tmp_path / "pages.cpp").write_text(text + "}\n")
    library = build_dir / "src" / "libmetalloid.a"
    words = ["-std=c++20", f"-I{ROOT / 'include'}", "pages.cpp", str(library)]
    assert_prints(shell(f"c++ {shlex.join(words)} -pthread -ldl && ./a.out"), blocks)


def test_each_block_is_of_a_kind_that_is_run():
    for page in MANUAL:
        for block in page.blocks:
            is_run = block.language in ("python", "cpp", "sh", "console")
            is_data = block.language in ("json", "metal", "text", "yaml")
            assert is_run or is_data or block.file, f"{page.name}:{block.line}"


def sources_of(program):
    """The files in which a program's options are spelt."""
    kind, _, name = program.removeprefix("build/bin/").partition("_")
    if not program.startswith("build/bin/"):
        return [ROOT / program]
    if kind == "bench":
        assert f"bench_{name} " in (ROOT / "bench/CMakeLists.txt").read_text()
        return [*ROOT.glob("bench/**/*.cpp"), *ROOT.glob("bench/*.h")]
    assert kind != "test" or (ROOT / "tests" / name).is_dir(), program
    return []


def assert_names_exist(command):
    words = shlex.split(program_of(command), comments=True)
    for word in words:
        if re.match(r"(bench|docs|examples|scripts|tests)/", word):
            assert (ROOT / word).exists(), command.text
    if words[0] == "./dev":
        assert f"command_{words[1]}()" in (ROOT / "dev").read_text(), command.text
        return
    program = words[1] if words[0] == "python" else words[0]
    if "/" in program and (sources := sources_of(program)):
        text = "".join(path.read_text("utf-8") for path in sources)
        for option in (word for word in words if word.startswith("--")):
            assert option.partition("=")[0] in text, command.text


def examples_left_out():
    left_out = {}
    for page in MANUAL:
        for block in page.blocks:
            why = block.needs and f"it needs {block.needs}"
            if block.language in ("sh", "console"):
                for command in commands_of(block):
                    if reason := why or reason_to_leave_out(command):
                        left_out.setdefault(reason, []).append(command)
            elif why:
                left_out.setdefault(why, []).append(block)
    return [pytest.param(*item, id=item[0]) for item in left_out.items()]


@pytest.mark.parametrize(("reason", "examples"), examples_left_out())
def test_what_is_not_run_is_at_least_read(reason, examples):
    for example in examples:
        if not hasattr(example, "language"):
            assert_names_exist(example)
        elif example.language == "python":
            ast.parse(example.text)
    pytest.skip(f"Not run, since {reason}: {len(examples)} of the examples.")
