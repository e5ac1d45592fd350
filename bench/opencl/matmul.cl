kernel void matmul(global float4* restrict c, global const float4* restrict a,
                   global const float4* restrict b, uint n) {
  local float4 a_tile[8][33];
  local float4 b_tile[8][32];
  const size_t t = get_local_id(0);
  const size_t pitch = n / 4;
  const size_t tx = t % 16;
  const size_t ty = t / 16;
  a += (get_group_id(1) * 128 + t / 2) * pitch + t % 2;
  b += t / 32 * pitch + get_group_id(0) * 32 + t % 32;

  float4 sums[8][2] = {};
  for (uint step = 0; step < n; step += 8, a += 2, b += 8 * pitch) {
    const float4 v = *a;
    const float a_part[4] = {v.x, v.y, v.z, v.w};
    for (int j = 0; j < 4; ++j) {
      ((local float*)a_tile[t % 2 * 4 + j])[t / 2] = a_part[j];
    }
    b_tile[t / 32][t % 32] = *b;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const float4 top = a_tile[k][ty];
      const float4 bottom = a_tile[k][ty + 16];
      const float left[8] = {top.x,    top.y,    top.z,    top.w,
                             bottom.x, bottom.y, bottom.z, bottom.w};
      const float4 right[2] = {b_tile[k][tx], b_tile[k][tx + 16]};
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        sums[i][0] += left[i] * right[0];
        sums[i][1] += left[i] * right[1];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const size_t row = get_group_id(1) * 128 + i / 4 * 64 + ty * 4 + i % 4;
    c[row * pitch + get_group_id(0) * 32 + tx] = sums[i][0];
    c[row * pitch + get_group_id(0) * 32 + tx + 16] = sums[i][1];
  }
}
