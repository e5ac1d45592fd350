kernel void tree_sum(global float* restrict sums,
                     global const float4* restrict in) {
  local float partial[256];
  const size_t t = get_local_id(0);
  in += get_group_id(0) * 1024 + t;
  float4 sum = 0;
  for (uint j = 0; j < 4; ++j) {
    sum += in[j * 256];
  }
  partial[t] = (sum.x + sum.y) + (sum.z + sum.w);
  for (uint step = 128; step > 0; step >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < step) {
      partial[t] += partial[t + step];
    }
  }
  if (t == 0) {
    sums[get_group_id(0)] = partial[0];
  }
}
