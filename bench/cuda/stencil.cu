extern "C" __global__ void stencil(float* __restrict__ out,
                                   const float* __restrict__ in, unsigned nx,
                                   unsigned ny, unsigned nz) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  const unsigned plane = nx * ny;
  const unsigned i = x + y * nx + z * plane;
  float value = in[i];
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1) {
    value = 0.4f * value + 0.1f * (in[i - 1] + in[i + 1] + in[i - nx] +
                                   in[i + nx] + in[i - plane] + in[i + plane]);
  }
  out[i] = value;
}
