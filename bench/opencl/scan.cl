// As in softmax.cl, one thread of each 32 stands in for a sub-group's scan.
kernel void scan(global uint4* restrict out, global const uint4* restrict in,
                 uint width) {
  local uint running[256];
  local uint totals[8];
  const size_t t = get_local_id(0);
  uint carry = 0;
  for (uint start = 0; start < width; start += 256) {
    const size_t i = get_group_id(0) * width + start + t;
    uint4 v = in[i];
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    running[t] = v.w;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < 8) {
      uint total = 0;
      for (int lane = 0; lane < 32; ++lane) {
        running[t * 32 + lane] = total += running[t * 32 + lane];
      }
      totals[t] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = carry + running[t] - v.w;
    for (uint s = 0; s < 8; ++s) {
      before += s < t / 32 ? totals[s] : 0;
      carry += totals[s];
    }
    out[i] = v + before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
