#include <metal_stdlib>
using namespace metal;

kernel void saxpy(device float* y, device const float* x, constant float& a,
                  uint i [[thread_position_in_grid]]) {
  y[i] += a * x[i];
}

kernel void gather(device float* y, device const float* x, constant long& step,
                   uint i [[thread_position_in_grid]]) {
  y[i] = x[long(i) * step];
}

kernel void copy_bytes(device uchar* to, device const uchar* from,
                       uint i [[thread_position_in_grid]]) {
  to[i] = from[i];
}

kernel void double_bfloats(device bfloat* x,
                           uint i [[thread_position_in_grid]]) {
  x[i] += x[i];
}

struct Particle {
  float mass;
  int count;
};

kernel void values(device float* out, constant uchar& small,
                   constant ulong& large, constant float2& pair,
                   constant int* list, constant Particle& one,
                   device const Particle* many) {
  out[0] = small;
  out[1] = large >> 60;
  out[2] = pair.x - pair.y;
  out[3] = list[2];
  out[4] = one.mass * one.count;
  out[5] = many[1].mass * many[1].count;
}

kernel void row_sums(device float* sums, device const float* x,
                     threadgroup float* shared [[threadgroup(0)]],
                     uint row [[threadgroup_position_in_grid]],
                     uint t [[thread_index_in_threadgroup]],
                     uint size [[threads_per_threadgroup]]) {
  shared[t] = x[row * size + t];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (t == 0) {
    float sum = 0;
    for (uint i = 0; i < size; ++i) {
      sum += shared[i];
    }
    sums[row] = sum;
  }
}

kernel void spin(device float* x, ulong i [[thread_position_in_grid]]) {
  float value = float(i);
  for (int turn = 0; turn < 20000; ++turn) {
    value = fract(value * 1.7f) + 0.1f;
  }
  // Never true, but no compiler can know it.
  if (value == x[1] + 100) {
    x[0] = value;
  }
}
