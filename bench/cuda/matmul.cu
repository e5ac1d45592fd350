__device__ __forceinline__ void add_product(float4& sum, float scale,
                                            float4 v) {
  sum.x += scale * v.x;
  sum.y += scale * v.y;
  sum.z += scale * v.z;
  sum.w += scale * v.w;
}

extern "C" __global__ void __launch_bounds__(256, 2)
    matmul(float4* __restrict__ c, const float4* __restrict__ a,
           const float4* __restrict__ b, unsigned n) {
  __shared__ float4 a_tile[8][33];
  __shared__ float4 b_tile[8][32];
  const unsigned local = threadIdx.x;
  const unsigned pitch = n / 4;
  const unsigned tx = local % 16;
  const unsigned ty = local / 16;
  a += (blockIdx.y * 128 + local / 2) * pitch + local % 2;
  b += local / 32 * pitch + blockIdx.x * 32 + local % 32;

  float4 sums[8][2] = {};
  for (unsigned step = 0; step < n; step += 8, a += 2, b += 8 * pitch) {
    const float4 v = *a;
    const float a_part[4] = {v.x, v.y, v.z, v.w};
    const float4 b_part = *b;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      ((float*)a_tile[local % 2 * 4 + j])[local / 2] = a_part[j];
    }
    b_tile[local / 32][local % 32] = b_part;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const float4 top = a_tile[k][ty];
      const float4 bottom = a_tile[k][ty + 16];
      const float left[8] = {top.x,    top.y,    top.z,    top.w,
                             bottom.x, bottom.y, bottom.z, bottom.w};
      const float4 right[2] = {b_tile[k][tx], b_tile[k][tx + 16]};
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        add_product(sums[i][0], left[i], right[0]);
        add_product(sums[i][1], left[i], right[1]);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const unsigned row = blockIdx.y * 128 + i / 4 * 64 + ty * 4 + i % 4;
    c[row * pitch + blockIdx.x * 32 + tx] = sums[i][0];
    c[row * pitch + blockIdx.x * 32 + tx + 16] = sums[i][1];
  }
}
