#pragma OPENCL EXTENSION cl_khr_subgroups : enable

__attribute__((intel_reqd_sub_group_size(32)))
kernel void scan(global uint4* restrict out, global const uint4* restrict in,
                 uint width) {
  local uint totals[8];
  const uint simd = get_sub_group_id();
  uint carry = 0;
  for (uint start = 0; start < width; start += 256) {
    const size_t i = get_group_id(0) * width + start + get_local_id(0);
    uint4 v = in[i];
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    const uint running = sub_group_scan_inclusive_add(v.w);
    if (get_sub_group_local_id() == 31) {
      totals[simd] = running;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = carry + running - v.w;
    for (uint s = 0; s < 8; ++s) {
      before += s < simd ? totals[s] : 0;
      carry += totals[s];
    }
    out[i] = v + before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
