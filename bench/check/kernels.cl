// The kernels of kernels.metal, line for line.

kernel void saxpy(global const float* x, global float* y) {
  uint i = get_global_id(0);
  y[i] = 2 * x[i] + y[i];
}

kernel void tree_sum(global const float* x, global float* y) {
  uint i = get_global_id(0), t = get_local_id(0), group = get_group_id(0);
  local float s[256];
  s[t] = x[i];
  for (uint step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < step) s[t] += s[t + step];
  }
  if (t == 0) y[group] = s[0];
}

kernel void square(global const float* x, global float* y) {
  uint2 at = (uint2)(get_global_id(0), get_global_id(1));
  uint2 t = (uint2)(get_local_id(0), get_local_id(1));
  local float a[16][16], b[16][16];
  uint n = get_global_size(0);
  float sum = 0;
  for (uint k = 0; k < n; k += 16) {
    a[t.y][t.x] = x[at.y * n + k + t.x];
    b[t.y][t.x] = x[(k + t.y) * n + at.x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint j = 0; j < 16; ++j) sum += a[t.y][j] * b[j][t.x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  y[at.y * n + at.x] = sum;
}
