#pragma once

#include <string_view>

namespace metalloid::test {

inline constexpr std::string_view measured_source = R"(
#include <metal_stdlib>
using namespace metal;

kernel void saxpy(device float* y, device const float* x, constant float& a,
                  uint i [[thread_position_in_grid]]) {
  y[i] += a * x[i];
}

kernel void twice(device float* y, device const float* x,
                  uint i [[thread_position_in_grid]]) {
  y[i] = 2 * x[i];
}

// Right only in groups of 256 or more, and slowest there.
kernel void fussy(device uint* y, uint i [[thread_position_in_grid]],
                  uint size [[threads_per_threadgroup]]) {
  uint value = i;
  for (uint step = 0; step < (size >= 256 ? 200 : 1); ++step) {
    value = value * value + step;
  }
  y[i] = value;
}

// Gives the same at every size, and is far quicker in groups of 96.
kernel void picky(device uint* y, constant uint& zero,
                  uint i [[thread_position_in_grid]],
                  uint size [[dispatch_threads_per_threadgroup]]) {
  uint value = i;
  for (uint step = 0; step < (size == 96 ? 0 : 3000); ++step) {
    value = value * value + step;
  }
  y[i] = i + zero * value;
}

// Has nothing to do on the state that it leaves.
kernel void once(device uint* y, uint i [[thread_position_in_grid]]) {
  if (y[i] == 0) {
    uint value = i;
    for (uint step = 0; step < 20000; ++step) value = value * value + step;
    y[i] = value | 1;
  }
}

struct Pair { uchar tag; float value; };

kernel void shapes(device float3* vectors, device Pair* pairs, device half* halves,
                   device uint* poisons, uint i [[thread_position_in_grid]]) {
  vectors[i].x = vectors[i].y = vectors[i].z = 1;
  pairs[i].tag = 1;
  pairs[i].value = 2;
  halves[2 * i] = half(i) / 3;
  poisons[i] = i % 2 == 0 ? 0xffffffff : 0x5a5a5a5a;
})";

}  // namespace metalloid::test
