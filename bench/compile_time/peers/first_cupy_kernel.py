"""Prints the seconds from source text to CuPy's first finished kernel."""

import os
import sys
import time

SOURCE = """
extern "C" __global__ void saxpy(float4* y, const float4* x, float a) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 u = x[i], v = y[i];
  y[i] = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
}
"""

os.environ["CUPY_CACHE_DIR"] = sys.argv[1]

import cupy  # noqa: E402
import numpy  # noqa: E402

# Copies from the host compile nothing.
x = cupy.asarray(numpy.full(4096, 2, numpy.float32))
y = cupy.asarray(numpy.full(4096, 1, numpy.float32))
cupy.cuda.Device().synchronize()

start = time.perf_counter()
cupy.RawKernel(SOURCE, "saxpy")((4,), (256,), (y, x, numpy.float32(1.5)))
cupy.cuda.Device().synchronize()
seconds = time.perf_counter() - start

if not (y.get() == 4).all():
    sys.exit("CuPy's result is wrong.")
print(f"seconds {seconds}")
