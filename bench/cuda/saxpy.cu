extern "C" __global__ void saxpy(float4* __restrict__ y,
                                 const float4* __restrict__ x, float a) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 u = x[i];
  const float4 v = y[i];
  y[i] =
      make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
}
