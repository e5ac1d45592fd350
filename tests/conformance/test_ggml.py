"""ggml's sources are fetched with care, and only the kernel asked for is compiled."""

import hashlib
import io
import os
import re
import subprocess
import sys
import tarfile

import metalloid as ml
import numpy as np
import pytest

from .ggml_library import kernels, sources
from .instance import Unavailable

KERNELS = "top/vendor/llama.cpp/ggml/src/ggml-metal/kernels"


def archive_of(*names, link=None):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            if name == link:
                member.type, member.linkname = tarfile.SYMTYPE, "a.metal"
            archive.addfile(member, io.BytesIO())
    return data.getvalue()


def test_only_the_plain_files_needed_are_unpacked(tmp_path):
    names = ["a.metal", "b.h", "../../../../../../../c.metal", "d.metal", "e.cpp"]
    archive = archive_of(*(f"{KERNELS}/{n}" for n in names), link=f"{KERNELS}/d.metal")
    sources.unpack(archive, tmp_path / "ggml", hashlib.sha256(archive).hexdigest())
    found = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")}
    assert found == {"ggml", "ggml/a.metal", "ggml/b.h"}


def test_an_archive_with_another_hash_is_not_unpacked(tmp_path):
    with pytest.raises(Unavailable, match="SHA-256"):
        sources.unpack(archive_of(f"{KERNELS}/a.metal"), tmp_path / "ggml")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_the_download_follows_pips_settings_and_the_hash(tmp_path, monkeypatch):
    project = tmp_path / "sample-1.0"
    project.mkdir()
    (project / "pyproject.toml").write_text(
        'project = {name = "sample", version = "1.0"}\n'
        'build-system = {requires = [], build-backend = "scikit_build_core.build"}'
    )
    (project / "CMakeLists.txt").write_text('message(FATAL_ERROR "It was built.")')
    path = tmp_path / "sample-1.0.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.add(project, project.name)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    assert sources.download("sample", "1.0", sha256) == path.read_bytes()
    with pytest.raises(Unavailable, match=f"(?s)GGML_SOURCE_DIR.*{sha256}"):
        sources.download("sample", "1.0", "0" * 64)


def test_a_file_with_the_tensor_headers_serves_its_other_kernels():
    library = ml.compile("""
        #include <metal_tensor>
        #include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
        kernel void product() { mpp::tensor_ops::matmul2d_descriptor(8, 8, 8); }
        kernel void plain(device int* out) { *out = 7; }""")
    out = np.zeros(1, np.int32)
    library["plain"](out, threads=1)
    assert out[0] == 7
    with pytest.raises(ml.CompileError, match="does not support Metal 4 tensors"):
        library["product"]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_translation_holds_only_the_kernel_asked_for(build_dir, target):
    kernel = kernels.instances_by_name()["kernel_get_rows_iq2_xs"]
    command = [build_dir / "bin/metalloid", "translate", kernel.source.code]
    command += ["--kernel", kernel.name, "--target", target]
    text = subprocess.check_output(command, text=True)
    # Other instances would bring their names, and the code books of their formats.
    named = {name for name in kernels.instances_by_name() if name in text}
    assert named == {kernel.name}
    assert set(re.findall(r"iq\w+?_grid", text)) == {"iq2xs_grid"}


@pytest.mark.slow
def test_loading_a_file_compiles_nothing_and_a_kernel_compiles_once(tmp_path):
    path = sources.folder() / "quantize.metal"
    script = "import metalloid as ml, sys; ml.load(sys.argv[1], 'cpu')[sys.argv[2]]"
    settings = {"METALLOID_LOG": "1", "METALLOID_CACHE_DIR": str(tmp_path)}
    log = subprocess.check_output(
        [sys.executable, "-c", script, path, "kernel_get_rows_q4_K"],
        env=os.environ | settings,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert re.findall(r"compiled '(\w+)'", log) == ["kernel_get_rows_q4_K"]
