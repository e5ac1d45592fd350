extern "C" __global__ void __launch_bounds__(256)
    softmax(float4* __restrict__ out, const float4* __restrict__ in) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned start = id / 32 * 128 + threadIdx.x % 32;
  in += start;
  out += start;

  float4 x[4];
  float largest = -__int_as_float(0x7f800000);
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    x[j] = in[j * 32];
    largest =
        fmaxf(largest, fmaxf(fmaxf(x[j].x, x[j].y), fmaxf(x[j].z, x[j].w)));
  }
#pragma unroll
  for (int step = 16; step > 0; step >>= 1) {
    largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, step));
  }

  float sum = 0;
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    x[j] = make_float4(__expf(x[j].x - largest), __expf(x[j].y - largest),
                       __expf(x[j].z - largest), __expf(x[j].w - largest));
    sum += (x[j].x + x[j].y) + (x[j].z + x[j].w);
  }
#pragma unroll
  for (int step = 16; step > 0; step >>= 1) {
    sum += __shfl_xor_sync(~0u, sum, step);
  }
  const float scale = 1 / sum;
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    out[j * 32] = make_float4(x[j].x * scale, x[j].y * scale, x[j].z * scale,
                              x[j].w * scale);
  }
}
