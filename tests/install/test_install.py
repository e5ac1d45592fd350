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

    on_cpu = {**os.environ, "METALLOID_DEVICE": "cpu", "METALLOID_CACHE": "0"}
    assert "Verified" in output_of(outside / "outside", cwd=root, env=on_cpu)
    assert output_of(outside / "outside_c", env=on_cpu) == "12 14 16\n"
    program = prefix / "bin" / "metalloid"
    assert output_of(program, "--version").startswith("metalloid")
    translate = (program, "translate", tmp_path / "k.metal", "--target", "cpu")
    (tmp_path / "k.metal").write_text("kernel void k(device int* x) { *x = 1234; }")
    assert "1234" in output_of(*translate, env=on_cpu)

    # Each used the installed compiler, and not the one in the build folder.
    compiler = prefix / "libexec" / "metalloid" / "metalloid-compiler"
    compiler.unlink()
    for command in ([outside / "outside"], [outside / "outside_c"], translate):
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=root, env=on_cpu
        )
        assert done.returncode != 0
        assert str(compiler) in done.stdout + done.stderr


def refusal_of(source, build, *options):
    done = subprocess.run(
        ["cmake", "-G", "Ninja", "-S", source, "-B", build, *options],
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    return " ".join(done.stderr.split())


@pytest.mark.slow
def test_a_missing_dependency_names_its_package(tmp_path, pytestconfig):
    assert "apt install libfmt-dev" in refusal_of(
        pytestconfig.rootpath,
        tmp_path,
        "-DMETALLOID_DOWNLOAD=OFF",
        f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
        "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
        "-DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY",
    )


@pytest.mark.slow
def test_a_missing_llvm_names_its_packages(tmp_path, pytestconfig):
    refusal = refusal_of(
        pytestconfig.rootpath, tmp_path, f"-DMETALLOID_LLVM_ROOT={tmp_path}/none"
    )
    assert "there is no" in refusal
    assert "apt install clang-22 libclang-22-dev llvm-22-dev liblld-22-dev" in refusal
