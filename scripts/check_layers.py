"""Checks that each layer includes only itself and the layers above it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/metalloid/"

# The folders of one row are independent of each other. A file belongs to the
# longest folder that its path starts with.
ROWS = [
    [PUBLIC, "prelude/"],
    ["src/base/"],
    ["src/plan/", "src/cache/"],
    ["src/compiler/"],
    ["src/backend/"],
    ["src/backend/cpu/", "src/backend/cuda/", "src/backend/metal/"],
    ["src/check/"],
    ["src/runtime/"],
]
# The compiler program shares src/base/, and the files at the top of
# src/compiler/, with the library. Nothing else sees it, or LLVM.
COMPILER_ROWS = [
    *ROWS[:2],
    ["src/compiler/"],
    ["src/compiler/passes/"],
    ["src/compiler/frontend/"],
    [f"src/compiler/{target}/" for target in ("cpu", "cuda", "metal")],
    ["src/compiler/check/"],
    ["src/compiler/program/"],
]
LLVM = ("clang/", "clang-c/", "lld/", "llvm/", "llvm-c/")
PUBLIC_HEADERS_ONLY = ["src/ops/", "src/c/", "cli/", "python/", "examples/"]
THIRD_PARTY = ("fmt/", "CLI/", "nlohmann/", "xxhash", "nanobind/", "cuda", "nvrtc")

ROW_OF, COMPILER_ROW_OF = (
    {folder: number for number, row in enumerate(rows) for folder in row}
    for rows in (ROWS, COMPILER_ROWS)
)
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^">]+)')


def layer_of(path: Path) -> str | None:
    folders = [*ROW_OF, *COMPILER_ROW_OF, *PUBLIC_HEADERS_ONLY]
    matches = [folder for folder in folders if path.as_posix().startswith(folder)]
    return max(matches, key=len, default=None)


def resolve(header: str, source: Path) -> Path | None:
    for folder in (source.parent, Path("include"), Path("src"), Path()):
        if (folder / header).is_file():
            return (folder / header).resolve().relative_to(Path.cwd().resolve())
    return None


def may_include(layer: str, header: str, source: Path) -> bool:
    is_in_program = layer in COMPILER_ROW_OF and layer not in ROW_OF
    if header.startswith(LLVM):
        return is_in_program
    path = resolve(header, source)
    if path is None:
        return layer != PUBLIC or not header.startswith(THIRD_PARTY)
    other = layer_of(path)
    if other in (layer, PUBLIC):
        return True
    if layer == "python/" and path == Path("cli/command_line.h"):
        return True
    row_of = COMPILER_ROW_OF if is_in_program else ROW_OF
    return layer in row_of and other in row_of and row_of[other] < row_of[layer]


def faults_in(source: Path) -> Iterator[str]:
    layer = layer_of(source)
    if layer is None:
        yield f"{source}: its folder is in no layer; see {Path(__file__).name}"
        return
    for number, line in enumerate(source.read_text("utf-8").splitlines(), 1):
        found = INCLUDE.match(line)
        if found and not may_include(layer, found[1], source):
            yield f"{source}:{number}: {layer} may not include {found[1]}"


def main() -> int:
    sources = [
        path
        for folder in ("include", "src", "cli", "python", "examples")
        for path in sorted(Path(folder).rglob("*"))
        if path.suffix in (".h", ".c", ".cpp", ".mm")
    ]
    faults = [fault for source in sources for fault in faults_in(source)]
    print(*faults, f"layers: {len(faults)} faults in {len(sources)} files", sep="\n")
    return 1 if faults or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
