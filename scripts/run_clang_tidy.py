"""Runs clang-tidy, on all cores, over the project's files in a CMake build."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")

# Reading Clang's headers takes longer than checking a file of ours, so the
# compiler program is checked as it is built: a folder at a time.
COMPILER_UNITS = "metalloid_compiler_program_units"


def own_sources(build: Path) -> list[Path]:
    commands = json.loads((build / "compile_commands.json").read_text("utf-8"))
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard", "*.cpp"], text=True
    )
    ours = {Path(name).resolve() for name in listed.split("\0")}
    built = {Path(command["file"]).resolve() for command in commands}
    units = sorted(file for file in built if file.parent.name == COMPILER_UNITS)
    united = {
        Path(name).resolve()
        for unit in units
        for name in re.findall(r'#include "(.*)"', unit.read_text("utf-8"))
    }
    return units + sorted((ours & built) - united)


def is_clean(source: Path, build: Path) -> bool:
    options = ["--quiet", "--config-file=.clang-tidy"]
    if source.parent.name == COMPILER_UNITS:
        options.append("--checks=-bugprone-suspicious-include")
    done = subprocess.run(
        [CLANG_TIDY, *options, "-p", build, source], capture_output=True, text=True
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    sources = own_sources(build)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = sum(pool.map(lambda source: is_clean(source, build), sources))
    print(f"clang-tidy: {clean} of {len(sources)} files are clean")
    return 0 if sources and clean == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
