kernel void histogram(global uint* bins, global const uint4* restrict in,
                      uint count) {
  local uint counts[256];
  const size_t t = get_local_id(0);
  counts[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) {
    const uint4 v = in[i];
    const uint words[4] = {v.x, v.y, v.z, v.w};
    for (int j = 0; j < 4; ++j) {
      for (uint shift = 0; shift < 32; shift += 8) {
        atomic_add(&counts[(words[j] >> shift) & 255], 1);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[t], counts[t]);
}
