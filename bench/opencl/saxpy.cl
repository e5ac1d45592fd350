kernel void saxpy(global float4* restrict y, global const float4* restrict x,
                  float a) {
  const size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}
