#include <metal_stdlib>
using namespace metal;

kernel void saxpy(device float* y, device const float* x, constant float& a,
                  uint i [[thread_position_in_grid]]) {
  y[i] += a * x[i];
}

struct Particle {
  float mass;
  uchar kind;
};

kernel void typed(device const Particle* particles, device const bfloat* scales,
                  constant int2& range, device Particle* copies,
                  device bfloat* scaled, device int& width,
                  uint i [[thread_position_in_grid]]) {
  copies[i] = particles[i];
  scaled[i] = bfloat(float(scales[i]) * particles[i].mass);
  if (i == 0) {
    width = range.y - range.x;
  }
}

kernel void reverse(device uint* y, threadgroup uint* tile [[threadgroup(0)]],
                    uint group [[threadgroup_position_in_grid]],
                    uint size [[threads_per_threadgroup]],
                    uint i [[thread_position_in_threadgroup]]) {
  tile[i] = group * size + i;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  y[group * size + i] = tile[size - 1 - i];
}

kernel void poke(device uint* y, constant ulong& index) {
  y[0] = 7;
  y[index] = 7;
}

kernel void untouched(device void* a, device void* b, device void* c,
                      device void* d, device void* e, device void* f,
                      device void* g, device void* h, device void* i,
                      device void* j, device void* k, device void* l,
                      device void* m, device void* n, device void* o,
                      device void* p, device void* q, device void* r,
                      device void* s, device void* t) {}
