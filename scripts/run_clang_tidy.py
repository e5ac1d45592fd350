"""Runs clang-tidy, on all cores, over the project's files in a CMake build."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")


def own_sources(build: Path) -> list[Path]:
    commands = json.loads((build / "compile_commands.json").read_text("utf-8"))
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard", "*.cpp"], text=True
    )
    ours = {Path(name).resolve() for name in listed.split("\0")}
    return sorted(ours & {Path(command["file"]).resolve() for command in commands})


def is_clean(source: Path, build: Path) -> bool:
    done = subprocess.run(
        [CLANG_TIDY, "--quiet", "-p", build, source], capture_output=True, text=True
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
