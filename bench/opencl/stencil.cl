kernel void stencil(global float* restrict out, global const float* restrict in,
                    uint nx, uint ny, uint nz) {
  const size_t x = get_global_id(0);
  const size_t y = get_global_id(1);
  const size_t z = get_global_id(2);
  const size_t plane = nx * ny;
  const size_t i = x + y * nx + z * plane;
  float value = in[i];
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1) {
    value = 0.4f * value + 0.1f * (in[i - 1] + in[i + 1] + in[i - nx] +
                                   in[i + nx] + in[i - plane] + in[i + plane]);
  }
  out[i] = value;
}
