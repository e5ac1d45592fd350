#pragma OPENCL EXTENSION cl_khr_subgroups : enable

// Intel's native_exp is too rough to pass the check.
__attribute__((intel_reqd_sub_group_size(32)))
kernel void softmax(global float4* restrict out,
                    global const float4* restrict in) {
  const size_t start =
      get_global_id(0) / 32 * 128 + get_sub_group_local_id();
  in += start;
  out += start;

  float4 x[4];
  float largest = -INFINITY;
  for (int j = 0; j < 4; ++j) {
    x[j] = in[j * 32];
    largest = fmax(largest, fmax(fmax(x[j].x, x[j].y), fmax(x[j].z, x[j].w)));
  }
  largest = sub_group_reduce_max(largest);

  float sum = 0;
  for (int j = 0; j < 4; ++j) {
    x[j] = exp(x[j] - largest);
    sum += (x[j].x + x[j].y) + (x[j].z + x[j].w);
  }
  const float scale = 1 / sub_group_reduce_add(sum);
  for (int j = 0; j < 4; ++j) {
    out[j * 32] = x[j] * scale;
  }
}
