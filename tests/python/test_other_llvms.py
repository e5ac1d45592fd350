"""Metalloid shares a process with libraries that bring an LLVM of their own."""

import ctypes.util
import importlib.util
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import ctypes, ctypes.util, sys
import numpy as np

def use_metalloid(number):
    import metalloid as ml
    out = np.zeros(1, np.int32)
    kernel = ml.compile(f"kernel void k(device int* x) {{ *x = {number}; }}")["k"]
    kernel(out, threads=1)
    assert out[0] == number

def use_triton(number):
    import triton, triton.language as tl
    from triton.backends.compiler import GPUTarget

    @triton.jit
    def put(x, value: tl.constexpr):
        tl.store(x, value)

    source = triton.compiler.ASTSource(
        put, {"x": "*i32", "value": "constexpr"}, {"value": number})
    assert str(number) in triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"]

def use_pocl(number):
    icd = ctypes.CDLL(ctypes.util.find_library("OpenCL"))
    Handle, by = ctypes.c_void_p, ctypes.byref
    platform, device = Handle(), Handle()
    assert icd.clGetPlatformIDs(1, by(platform), None) == 0
    assert icd.clGetDeviceIDs(platform, ctypes.c_uint64(2), 1, by(device), None) == 0
    icd.clCreateContext.restype = icd.clCreateProgramWithSource.restype = Handle
    context = Handle(icd.clCreateContext(None, 1, by(device), None, None, None))
    text = ctypes.c_char_p(b"kernel void k(global int* x) { *x = %d; }" % number)
    program = Handle(icd.clCreateProgramWithSource(context, 1, by(text), None, None))
    assert icd.clBuildProgram(program, 0, None, None, None, None) == 0

for number, name in enumerate(sys.argv[1:], 7001):
    globals()["use_" + name](number)
"""


@pytest.mark.parametrize(
    "order", ["metalloid triton pocl metalloid", "pocl triton metalloid pocl triton"]
)
def test_each_compiles_whichever_is_loaded_first(order, tmp_path):
    if not importlib.util.find_spec("triton") or not ctypes.util.find_library("pocl"):
        pytest.skip("It needs Triton and PoCL.")
    (tmp_path / "script.py").write_text(SCRIPT)
    no_caches = {
        "METALLOID_CACHE": "0",
        "POCL_CACHE_DIR": str(tmp_path),
        "TRITON_CACHE_DIR": str(tmp_path),
    }
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py", *order.split()],
        env={**os.environ, **no_caches, "OCL_ICD_VENDORS": "pocl.icd"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
