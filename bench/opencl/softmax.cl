// For a runtime with no sub-groups. One thread of each 32 merges their values in
// local memory, which takes the fewest barriers.
kernel void softmax(global float4* restrict out,
                    global const float4* restrict in) {
  local float values[256];
  local float merged[8];
  const size_t t = get_local_id(0);
  const size_t start = get_global_id(0) / 32 * 128 + t % 32;
  in += start;
  out += start;

  float4 x[4];
  float largest = -INFINITY;
  for (int j = 0; j < 4; ++j) {
    x[j] = in[j * 32];
    largest = fmax(largest, fmax(fmax(x[j].x, x[j].y), fmax(x[j].z, x[j].w)));
  }
  values[t] = largest;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (t < 8) {
    float all = -INFINITY;
    for (int lane = 0; lane < 32; ++lane) {
      all = fmax(all, values[t * 32 + lane]);
    }
    merged[t] = all;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  float sum = 0;
  for (int j = 0; j < 4; ++j) {
    x[j] = native_exp(x[j] - merged[t / 32]);
    sum += (x[j].x + x[j].y) + (x[j].z + x[j].w);
  }
  values[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (t < 8) {
    float all = 0;
    for (int lane = 0; lane < 32; ++lane) {
      all += values[t * 32 + lane];
    }
    merged[t] = all;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const float scale = 1 / merged[t / 32];
  for (int j = 0; j < 4; ++j) {
    out[j * 32] = x[j] * scale;
  }
}
