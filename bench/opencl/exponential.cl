kernel void exponential(global float* restrict out,
                        global const float* restrict in, uint count) {
  const size_t i = get_global_id(0);
  if (i >= count) {
    return;
  }
  out[i] = exp(in[i]);
}
