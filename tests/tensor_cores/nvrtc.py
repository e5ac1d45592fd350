"""The PTX of a kernel's likeliest variant, products joined. It needs no GPU."""

import ctypes
import subprocess

import pytest


def ptx_of(programs, path, kernel, architecture=90, defines=()):
    try:
        nvrtc = ctypes.CDLL("libnvrtc.so.13")
    except OSError:
        pytest.skip("Not run: this machine has no NVRTC 13.")
    command = [
        programs / "metalloid",
        "translate",
        path,
        "--target",
        "cuda",
        "--kernel",
        kernel,
    ]
    text = subprocess.check_output([*command, *(f"-D{each}" for each in defines)])
    handle = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(handle), text, b"kernel", 0, None, None)

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(handle, ctypes.byref(size))
        result = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(handle, result)
        return result.value.decode()

    # A real architecture, so that the assembler judges the PTX too.
    options = f"-arch=sm_{architecture} -std=c++20 -default-device -w".encode().split()
    words = (ctypes.c_char_p * len(options))(*options)
    try:
        status = nvrtc.nvrtcCompileProgram(handle, len(options), words)
        assert status == 0, fetch("ProgramLog")
        return subprocess.check_output(
            [programs / "fuse_products"], input=fetch("PTX"), text=True
        )
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(handle))
