extern "C" __global__ void __launch_bounds__(256)
    tree_sum(float* __restrict__ sums, const float4* __restrict__ in) {
  __shared__ float partial[256];
  const unsigned local = threadIdx.x;
  in += blockIdx.x * 1024 + local;
  float4 sum = make_float4(0, 0, 0, 0);
#pragma unroll
  for (unsigned j = 0; j < 4; ++j) {
    const float4 v = in[j * 256];
    sum = make_float4(sum.x + v.x, sum.y + v.y, sum.z + v.z, sum.w + v.w);
  }
  partial[local] = (sum.x + sum.y) + (sum.z + sum.w);
#pragma unroll
  for (unsigned step = 128; step > 0; step >>= 1) {
    __syncthreads();
    if (local < step) {
      partial[local] += partial[local + step];
    }
  }
  if (local == 0) {
    sums[blockIdx.x] = partial[0];
  }
}
