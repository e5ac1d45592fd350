extern "C" __global__ void __launch_bounds__(256)
    transpose_tiles(float* __restrict__ out, const float* __restrict__ in,
                    unsigned rows, unsigned columns) {
  __shared__ float tile[32][33];
  const unsigned left = blockIdx.x * 32;
  const unsigned top = blockIdx.y * 32;
#pragma unroll
  for (unsigned j = 0; j < 32; j += 8) {
    tile[threadIdx.y + j][threadIdx.x] =
        in[(top + threadIdx.y + j) * columns + left + threadIdx.x];
  }
  __syncthreads();
#pragma unroll
  for (unsigned j = 0; j < 32; j += 8) {
    out[(left + threadIdx.y + j) * rows + top + threadIdx.x] =
        tile[threadIdx.x][threadIdx.y + j];
  }
}
