extern "C" __global__ void __launch_bounds__(256)
    histogram(unsigned* __restrict__ bins, const uint4* __restrict__ in,
              unsigned count) {
  __shared__ unsigned counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x) {
    const uint4 v = in[i];
    const unsigned words[4] = {v.x, v.y, v.z, v.w};
#pragma unroll
    for (int j = 0; j < 4; ++j) {
#pragma unroll
      for (unsigned shift = 0; shift < 32; shift += 8) {
        atomicAdd(&counts[(words[j] >> shift) & 255], 1);
      }
    }
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}
