// The corpus is model-labelled. Each kernel runs in 2 groups of 64 threads,
// unless its first line says otherwise. In a faulty one, `// @ KIND` marks the
// line at which an error of that kind must be reported.
// clang-format off
#include <metal_stdlib>
using namespace metal;

// x holds 256 numbers from 1 to 2, and y has room for as many. u[k] is k, and
// c holds 256 zeros. n is 100, big is 65,536, and wide is 2^32 + 3.
#define KERNEL(name)                                                          \
  kernel void name(device const float* x, device float* y,                    \
                   device const uint* u, device atomic_uint* c,               \
                   constant uint& n, constant uint& big, constant ulong& wide, \
                   uint i [[thread_position_in_grid]],                        \
                   uint t [[thread_index_in_threadgroup]],                    \
                   uint g [[threadgroup_position_in_grid]],                   \
                   uint lane [[thread_index_in_simdgroup]],                   \
                   uint sg [[simdgroup_index_in_threadgroup]])

#define BARRIER threadgroup_barrier(mem_flags::mem_threadgroup)
#define DEVICE_BARRIER threadgroup_barrier(mem_flags::mem_device)
#define FENCE atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst)
#define RELAXED memory_order_relaxed
#define LOAD(p) atomic_load_explicit(p, RELAXED)
#define STORE(p, v) atomic_store_explicit(p, v, RELAXED)
#define ADD(p, v) atomic_fetch_add_explicit(p, v, RELAXED)
#define SWAP(p, old, v) atomic_compare_exchange_weak_explicit(p, &old, v, RELAXED, RELAXED)

struct Best { float value; uint index; };
struct Gappy { uchar tag; float value; };
struct Halves { float low[2], high[2]; };
struct Point { float x, y, z; };
struct Bits { uint a : 3, b : 5; };
struct Block { half scale; uchar quants[6]; };
struct Moments {
  float sum, squares;
  Moments(float first) : sum(first) {}
};
struct Row {
  float values[4], total;
  thread float& operator[](uint k) { return values[k]; }
};
