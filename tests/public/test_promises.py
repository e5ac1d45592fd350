"""What later releases must keep. A name is added to these lists on purpose and
never removed, and a sample is never edited."""

import importlib
import json
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def listed(name):
    return set((HERE / name).read_text("utf-8").split())


def members(prefix, value):
    names = vars(value) if isinstance(value, type) else ()
    return {prefix, *(f"{prefix}.{name}" for name in names if name[0] != "_")}


def test_the_python_names(ml):
    found = set()
    modules = {each.name for each in pkgutil.iter_modules(ml.__path__)}
    public = {name for name in modules if name[0] != "_"} - {"pytest_plugin"}
    for name in ("metalloid", *(f"metalloid.{name}" for name in public)):
        module = importlib.import_module(name)
        for member in module.__all__:
            found |= members(f"{name}.{member}", getattr(module, member))
    # These are reached through results.
    for value in (
        ml._core.BenchBuffer,
        ml._core.TuneCandidate,
        ml._metal_kernel.MetalKernel,
        ml.torch._compile_shader.ShaderKernel,
    ):
        found |= members(value.__name__, value)
    assert found == listed("python_names.txt")


@pytest.mark.skipif(sys.platform != "linux", reason="It reads an ELF library.")
def test_the_c_library_exports_its_header_and_no_more(build_dir, pytestconfig):
    library = build_dir / "src" / "libmetalloid_c.so"
    command = ["nm", "--dynamic", "--defined-only", "--just-symbols", library]
    exported = set(subprocess.check_output(command, text=True).split())
    header = pytestconfig.rootpath / "include" / "metalloid" / "metalloid_c.h"
    declared = set(re.findall(r"(metalloid_\w+)\(", header.read_text("utf-8")))
    assert exported == declared == listed("c_names.txt")


def test_a_profile_of_format_1_is_read(ml):
    device = ml.Device("cpu", profile=HERE / "samples" / "profile-1.json")
    assert (device.max_group_size, device.max_threadgroup_memory_bytes) == (896, 16384)
    kernel = ml.compile("kernel void nothing() {}", device)["nothing"]
    assert kernel.plan(threads=3 * 4096, group_size=256).slices == 3


def test_a_profile_of_a_later_format_is_refused(ml, tmp_path):
    path = tmp_path / "later.json"
    path.write_text(json.dumps({"format": 2, "limits": {}}))
    with pytest.raises(ml.ArgumentError, match="is not in format 1"):
        ml.Device("cpu", profile=path)
