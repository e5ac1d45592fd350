// Each kernel takes a `mode`, so that one compile serves many cases.
// clang-format off: tests find each fault by the tag on its line.
#include <metal_stdlib>
using namespace metal;

#define BARRIER threadgroup_barrier(mem_flags::mem_threadgroup)
#define PLACE                                     \
  constant int& mode,                             \
  uint i [[thread_position_in_grid]],             \
  uint tid [[thread_index_in_threadgroup]],       \
  uint group [[threadgroup_position_in_grid]],    \
  uint lane [[thread_index_in_simdgroup]],        \
  uint sg [[simdgroup_index_in_threadgroup]]

kernel void shipped_races(device const float* x, device float* y, PLACE) {
  threadgroup float s[256];
  if (mode < 2) {
    if (lane == 0) s[sg] = x[i];
    BARRIER;
    float both = s[0] + s[1];                            // @slot-read
    if (mode == 1) BARRIER;
    if (lane == 0) s[sg] = both;                         // @slot-write
    y[i] = both;
  } else if (mode < 4) {
    s[tid] = x[i];
    BARRIER;
    for (uint step = 128; step > 0; step /= 2) {
      if (tid < step) s[tid] = max(s[tid], s[tid + step]);  // @tree
      if (mode == 3) BARRIER;
    }
    BARRIER;
    y[i] = exp(x[i] - s[0]);
  } else {
    s[tid] = 0;
    BARRIER;
    float mean = s[0];                                   // @mean-read
    s[tid] = 0;                                          // @mean-write
    y[i] = x[i] - mean;
  }
}

kernel void matmul(device const float* a, device const float* b, device float* c,
                   constant uint3& size, constant bool& waits,
                   uint2 at [[thread_position_in_grid]],
                   uint2 t [[thread_position_in_threadgroup]]) {
  threadgroup float left[16][16], right[16][16];
  float sum = 0;
  for (uint k = 0; k < size.y; k += 16) {
    if (waits) BARRIER;
    left[t.y][t.x] = a[at.y * size.y + k + t.x];         // @left
    right[t.y][t.x] = b[(k + t.y) * size.z + at.x];      // @right
    BARRIER;
    for (uint j = 0; j < 16; ++j) sum += left[t.y][j] * right[j][t.x];  // @product
  }
  c[at.y * size.z + at.x] = sum;
}

kernel void shipped_overruns(device const float* x, device float* y, PLACE) {
  if (mode == 0) {
    for (uint row = 4 * sg; row < 4 * sg + 4; ++row) {
      float sum = simd_sum(x[row * 32 + lane]);          // @row-read
      if (lane == 0) y[row] = sum;                       // @row-write
    }
  } else if (mode == 1) {
    y[i] = 1;                                            // @store
  } else if (mode == 2) {
    device const packed_float4* row = (device const packed_float4*)(x + 5 * i);
    float4 head = row[0], tail = row[1];                 // @wide
    y[i] = head.x + head.y + head.z + head.w + tail.x;
  } else if (mode == 3) {
    float sum = 0;
    for (uint k = 0; k < 5; ++k) sum += x[5 * i + k];
    y[i] = sum;
  } else if (mode == 4) {
    y[32000] = 1;                                        // @far
  } else {
    y[i] = x[i] + 0 * y[i];                              // @fresh
  }
}

kernel void sum_axis(device const float* x, device float* y, constant uint* shape,
                     constant uint* strides, constant uint& axis,
                     uint i [[thread_position_in_grid]]) {
  uint start = 0, rest = i;
  for (int d = 4; d >= 0; --d) {
    if (d == axis) continue;
    start += rest % shape[d] * strides[d];
    rest /= shape[d];
  }
  float sum = 0;
  for (uint k = 0; k < shape[axis]; ++k) sum += x[start + k * strides[axis]];
  y[i] = sum;
}

kernel void orders(device const float* x, device float* y, PLACE) {
  threadgroup float s[64];
  device uchar* bytes = (device uchar*)y;
  device atomic_uint* counter = (device atomic_uint*)y;
  switch (mode) {
    case 0: y[tid] = i; break;                           // @groups
    case 1: y[0] = 7; break;                             // @same
    case 2: bytes[i] = i; break;
    case 3: ((device ushort*)y)[i] = i; bytes[2 * (i ^ 1)] += 1; break;  // @bytes
    case 4: atomic_fetch_add_explicit(counter, 1, memory_order_relaxed); break;
    case 5:
      if (i == 0) y[0] = 0;                              // @reset
      atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);  // @count
      break;
    case 6: case 7: case 8: case 9: case 10: case 11:
      s[tid] = x[i];                                     // @share
      if (mode == 6) threadgroup_barrier(mem_flags::mem_device);
      if (mode == 7) simdgroup_barrier(mem_flags::mem_none);
      if (mode == 8 || mode == 9) simdgroup_barrier(mem_flags::mem_threadgroup);
      if (mode == 10) simd_sum(1);
      if (mode == 11 && lane < 16) simd_sum(1);
      y[i] = s[tid ^ (mode == 9 ? 32 : 16)];             // @take
      break;
    case 12: case 13:
      // The group that finishes last adds up the others' results.
      if (tid != 0) break;
      y[1 + group] = x[i];                               // @partial
      if (mode == 12) atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst);
      if (atomic_fetch_add_explicit(counter, 1, memory_order_relaxed) == 1) {
        if (mode == 12) atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst);
        y[3] = y[1] + y[2];                              // @total
      }
      break;
    case 14: y[i] = x[i + 1]; break;                     // @in-place
    case 16: {
      threadgroup atomic_float sum;
      threadgroup atomic_uint most;
      if (tid == 0) atomic_store_explicit(&sum, 0, memory_order_relaxed);
      if (tid == 0) atomic_store_explicit(&most, 0, memory_order_relaxed);
      BARRIER;
      atomic_fetch_add_explicit(&sum, x[i], memory_order_relaxed);
      atomic_fetch_max_explicit(&most, tid / 2, memory_order_relaxed);
    } break;
    case 15: y[0] = y[0] + 0; break;                     // @lost
  }
}

kernel void vectors(device float4* v, device float3* w, PLACE) {
  threadgroup float3 s[2];
  if (mode == 0) v[0][i] = i;
  if (mode == 1) v[0] = float4(0, 0, 0, i);              // @whole
  if (mode == 2) {
    s[i].x = s[i].y = s[i].z = 1;
    w[i] = s[i];
  }
  if (mode == 3) {
    if (i == 0) v[0].xy = 1; else v[0].zw = 2;
    w[0][i] = length(i == 0 ? v[0].yx : v[0].zw);
    w[1][i] = w[0][i] + (i == 0 ? w[0].x : w[0].y);
  }
  if (mode == 4) {
    if (i == 0) v[0].xy = 1; else w[0].xy = v[0].yz;     // @swizzle
  }
}

float element_of(thread const float* values, long index) {
  return values[index];                                  // @pointer
}

kernel void bounds(device const float* x, device float* y, constant long& at,
                   threadgroup float* given [[threadgroup(0)]], PLACE) {
  threadgroup float s[8];
  float own[4] = {x[0], x[1], x[2], x[3]};
  s[0] = given[0] = 0;
  switch (mode) {
    case 0: y[0] = x[at]; break;                         // @device
    case 1: s[at] = 1; break;                            // @declared
    case 2: given[at] = 1; break;                        // @given
    case 3: y[0] = own[at]; break;                       // @own
    case 4: y[0] = element_of(own, at); break;           // @caller
    case 5: *(device float4*)y = *(device const float4*)(x + at); break;  // @skewed
    case 6: *(device float*)x = 1; break;                // @const
    case 7: y[0] = ((device float*)nullptr)[at / 4]; break;  // @wild
    case 8: y[0] = x[i - 1]; break;                      // @minus-one
    case 9: own[at] = 1; y[0] = own[0]; break;           // @own-write
  }
}

kernel void values(device const float* x, device float* y, PLACE) {
  threadgroup float s[64];
  float sums[4];
  float one;
  switch (mode) {
    case 0:
      if (tid < 32 || group == 0) s[tid] = x[i];
      BARRIER;
      y[i] = s[63 - tid];                                // @stale
      break;
    case 1:
      for (int k = 0; k < 4; ++k) sums[k] += x[k];       // @sums
      y[i] = sums[tid % 4];
      break;
    case 2:
      if (tid > 0) one = 1;
      y[i] = one;                                        // @one
      break;
    case 3: if (i % 40 < 30) y[i] = 1; break;
    case 4: y[i] = 1; break;
    case 5: y[i] += 1; break;
    case 6: if (tid == 0) y[group] = 1; break;
  }
}

struct Rows { device const float4* first; };
struct Box { float values[4]; };

float member_of(thread const float* values, long index) {
  return values[index];                                  // @in-struct
}

kernel void locals(device const float* x, device float* y, constant int& at, PLACE) {
  float own[4] = {x[0], x[1], x[2], x[3]};
  float4 pair[2], v;
  uchar bytes[2];
  device const float4* row = reinterpret_cast<device const float4*>(x + at);
  switch (mode) {
    case 0: v = ((device const float4*)(x + at))[1]; y[0] = v.x + v.w; break;  // @copy-in
    case 1: *reinterpret_cast<device float4*>(y + at) = *(device const float4*)x; break;  // @copy-out
    case 2: *(device float4*)y = row[1]; break;          // @copy-named
    case 3: pair[at] = *(device const float4*)x; break;  // @one-past
    case 4:
      if (at == 0) v.x = 1;
      y[0] = v.x;                                        // @component
      break;
    case 5:
      bytes[0] = as_type<uint>(x[0]);
      y[0] = bytes[at];                                  // @byte
      break;
    case 6: { Rows rows = {row}; *(device float4*)y = rows.first[1]; } break;  // @copy-member
    case 7: { Box box = {{x[0], x[1], x[2], x[3]}}; y[0] = member_of(box.values, at); } break;
    case 8:
      y[1] = 0;
      float late[2];
      late[0] = 1;
      y[0] = late[at];                                   // @in-switch
      break;
    case 9: {
      float grid[2][2] = {{1, 2}, {3, 4}}, sum = 0, spare[2];
      thread float (*rows)[2] = grid;
      thread float *first = own, *end = &own[4];
      while (first != end) sum += *first++;
      float same;
      decltype(same) copy = sum;
      same = spare[at] = end[-at] + rows[at][at];
      copy += 1;
      *(device packed_float4*)y = *(device const packed_float4*)(x + at);
      y[4] = row[0].x + same + copy + spare[1];
    } break;
  }
}

struct Pair { float first; uchar second; };
struct Halves { float low[2], high[2]; };
struct Flags { uint a : 1, b : 1; };
struct Cursors { thread float* to[2]; };
constant float table[3] = {1, 2, 3};

float depth_of(int count) {
  if (count == 0) return 0;
  float below = depth_of(count - 1);                     // @endless-call
  return below * below + 1;
}

float first_of(Pair pair) { return pair.first; }
float fourth_of(thread const float* values) { return values[3]; }  // @fixed
float of_table(constant float* values, int at) { return values[at]; }  // @table

kernel void parts(device const float* x, device float* y, constant int& at, PLACE) {
  threadgroup Pair shared[2];
  float3 v = float3(x[0], x[1], x[2]);
  float a[2] = {x[0], x[1]}, b[2] = {x[2], x[3]}, second;
  Pair pair;
  pair.first = x[0];
  switch (mode) {
    case 0: y[0] = v[at]; break;                         // @lane
    case 1: v[at] = 1; y[0] = v.x; break;                // @lane-write
    case 2: y[0] = at == 0 ? pair.first : pair.second; break;  // @member
    case 3: y[0] = at == 0 ? a[0] : second; break;       // @beside
    case 4: { float rows[2][2] = {}; y[0] = rows[0][at]; } break;  // @row
    case 5: { thread float* p = x[0] > 0 ? a : b; y[0] = p[at]; } break;  // @either
    case 6: y[0] = of_table(table, at); break;
    case 7: { Cursors c = {{a, b}}; y[0] = c.to[i][at]; } break;  // @stored
    case 8: {
      packed_float3 packed;
      if (at == 0) packed.x = 1;
      y[0] = float3(packed).x;                           // @packed
    } break;
    case 9:
      for (int turn = 0; turn < at; ++turn) {
        float kept;
        if (turn == 0) kept = 1;
        y[turn] = kept;                                  // @each-turn
      }
      break;
    case 10: if (at != 0) y[0] = fourth_of(a); break;
    case 11: y[0] = depth_of(at); break;
    case 12: {
      shared[0].first = 1;
      Pair copy = shared[at];                            // @whole-struct
      y[0] = copy.first;
    } break;
    case 13: {
      Pair copy = pair;
      shared[0] = copy;
      Flags flags;
      flags.a = 1;
      float4 half_set;
      half_set.xy = v.xy;
      float whole, sine = sincos(x[0], whole);
      y[0] = first_of(pair) + copy.first + flags.a + half_set.y + sine + whole;
    } break;
    case 14: { Halves both = {}; y[0] = member_of(both.low, at); } break;
  }
}

kernel void control(device const float* x, device float* y, PLACE) {
  threadgroup float s[32];
  float v = x[i];
  switch (mode) {
    case 0: if (tid < 32) BARRIER; break;                // @skipped
    case 1:
      if (tid % 2) {
        BARRIER;                                         // @odd
      } else {
        v += 1;
        BARRIER;                                         // @even
      }
      break;
    case 2:
      if (tid >= 40) return;
      BARRIER;                                           // @after-return
      break;
    case 3: for (uint k = 0; k <= sg; ++k) BARRIER; break;  // @uneven
    case 4: if (lane == 0) v += simd_shuffle_down(v, 16); break;  // @used
    case 5:
      for (uint step = 16; step > 0; step /= 2) {
        float other = simd_shuffle_down(v, step);        // @unused
        if (lane + step < 20) v += other;
      }
      break;
    case 6: while (v > 0 && i == 70) v = fract(v) + 1; break;  // @endless
    case 7:
      if (lane < 8) BARRIER;                             // @few-lanes
      v = simd_sum(v);
      break;
    case 8:
      if (lane >= 8) return;
      BARRIER;                                           // @first-missed
      v = simd_sum(v);
      BARRIER;
      break;
    case 9:
      // The lanes vote on this branch, but that is no operation of the user's.
      s[lane] = v;
      if (lane < 16) v = simd_sum(s[lane + 16]);         // @after-vote
      break;
    case 10:
      if (lane < 16) {
        simdgroup_float8x8 m(v);
        v = (m * m).thread_elements()[0];                // @half-product
      }
      break;
  }
  y[i] = v;
}

kernel void arithmetic(device const uint* table, device uint* y, constant int& a,
                       constant int& b, constant float& f, PLACE) {
  uint stride = a;
  switch (mode) {
    case 0: y[i] = a * b; break;                         // @signed
    case 1: y[i] = a / b; break;                         // @divide
    case 2: y[i] = uchar(f); break;                      // @cast
    case 3: { int whole = f; y[i] = whole; } break;      // @implicit
    case 4: y[i] = (int2(a) + int2(b)).y; break;         // @vector
    case 5: {
      uint start = i * stride;                           // @wrap
      y[i] = table[start + 1];                           // @offset
    } break;
    case 6: table += i * stride; y[i] = *table; break;   // @advance
    case 7: y[i] = table[(i * 2654435761u + 12345u) % 64]; break;
    case 8: y[i] = table[(i * 2654435761u) & 63]; break;
    case 9: { uint before = i - 1; y[i] = table[(before * 2 + 2) / 2 % 64]; } break;
    case 10: y[i] = exp(f) + sin(f) + pow(f, f) + log(f) + tanh(f) > 0; break;
    case 11: y[i] = (packed_int2(a) + packed_int2(b)).y; break;  // @packed-sum
    case 12: y[i] = uchar2(float2(1, f)).y; break;       // @vector-cast
    case 13: y[i] = (int2(a) / int2(1, b)).x; break;     // @vector-divide
    case 14: y[i] = (-int2(1, a)).y; break;              // @negate
    case 15: stride *= i; y[i] = table[stride]; break;   // @scaled
    case 16: y[i] = table[(uint2(i, 1) * stride).x]; break;  // @lanes
    case 17: y[i] = simd_sum(a); break;                  // @lane-sum
    case 18: y[i] = simd_product(a); break;              // @lane-product
    case 19: y[i] = simd_prefix_exclusive_sum(a); break;  // @lane-scan
    case 20: y[i] = simd_prefix_inclusive_sum(uint(a)); break;
    case 21: { int2 v = a; y[i] = v++.x; ++v.yx; } break;  // @step
  }
}
