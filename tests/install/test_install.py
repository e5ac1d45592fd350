import os
import subprocess

import pytest

OUTSIDE_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES C CXX)
find_package(metalloid 0.1 REQUIRED)
add_executable(outside "${EXAMPLE}")
target_link_libraries(outside PRIVATE metalloid::metalloid)
add_executable(outside_c "${C_EXAMPLE}")
target_link_libraries(outside_c PRIVATE metalloid::c)
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_another_project_uses_a_moved_install(tmp_path, build_dir, pytestconfig):
    root = pytestconfig.rootpath
    output_of("cmake", "--install", build_dir, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    (tmp_path / "CMakeLists.txt").write_text(OUTSIDE_PROJECT)
    outside = tmp_path / "build"
    output_of(
        *("cmake", "-G", "Ninja", "-S", tmp_path, "-B", outside),
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DEXAMPLE={root / 'examples' / 'softmax.cpp'}",
        f"-DC_EXAMPLE={root / 'examples' / 'saxpy.c'}",
    )
    output_of("cmake", "--build", outside)

    on_cpu = {**os.environ, "METALLOID_DEVICE": "cpu"}
    assert "Verified" in output_of(outside / "outside", cwd=root, env=on_cpu)
    assert output_of(outside / "outside_c") == "12 14 16\n"
    assert output_of(prefix / "bin" / "metalloid", "--version").startswith("metalloid")


@pytest.mark.slow
def test_a_missing_dependency_names_its_package(tmp_path, pytestconfig):
    done = subprocess.run(
        [
            *("cmake", "-G", "Ninja", "-S", pytestconfig.rootpath, "-B", tmp_path),
            "-DMETALLOID_DOWNLOAD=OFF",
            f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
            "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
            "-DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY",
        ],
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "apt install libfmt-dev" in " ".join(done.stderr.split())
