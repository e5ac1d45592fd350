extern "C" __global__ void __launch_bounds__(256)
    scan(uint4* __restrict__ out, const uint4* __restrict__ in,
         unsigned width) {
  __shared__ unsigned totals[8];
  const unsigned lane = threadIdx.x % 32;
  const unsigned warp = threadIdx.x / 32;
  unsigned carry = 0;
  for (unsigned start = 0; start < width; start += 256) {
    const unsigned i = blockIdx.x * width + start + threadIdx.x;
    uint4 v = in[i];
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    unsigned running = v.w;
#pragma unroll
    for (unsigned step = 1; step < 32; step <<= 1) {
      const unsigned lower = __shfl_up_sync(~0u, running, step);
      running += lane >= step ? lower : 0;
    }
    if (lane == 31) {
      totals[warp] = running;
    }
    __syncthreads();
    unsigned before = carry + running - v.w;
#pragma unroll
    for (unsigned s = 0; s < 8; ++s) {
      before += s < warp ? totals[s] : 0;
      carry += totals[s];
    }
    out[i] = make_uint4(v.x + before, v.y + before, v.z + before, v.w + before);
    __syncthreads();
  }
}
