// The operations that wait. A lane leaves its request and operands, and passes
// to the next lane; the host works out the results. None of these branches, so
// that a kernel with thousands of them stays quick to compile.
#include "../operations.h"
#include "thread.h"

using namespace __rt;

// Stops this fiber and resumes the next. The compiler defines it. It gives the
// same lane back in a register, so that a switch need not wait for the stack.
extern "C" Lane* __cpu_switch(Lane* lane);

namespace {

static_assert(u32(Combiner::product) == __msl_product &&
              u32(Combiner::min) == __msl_min &&
              u32(Combiner::max) == __msl_max &&
              u32(Combiner::bit_and) == __msl_and &&
              u32(Combiner::bit_or) == __msl_or &&
              u32(Combiner::bit_xor) == __msl_xor);

void wait(Thread& thread, Request request) {
  thread.lane->request = request;
  thread.lane = __cpu_switch(thread.lane);
}

u64 exchange(Thread& thread, Request request, u64 value) {
  thread.lane->value = value;
  wait(thread, request);
  return thread.lane->value;
}

template <class T>
T combine(Thread& thread, Request request, T low, T high = 0) {
  const u64 value =
      __builtin_bit_cast(u32, low) | u64(__builtin_bit_cast(u32, high)) << 32;
  return __builtin_bit_cast(T, u32(exchange(thread, request, value)));
}

u32 lane_of(const Thread& thread) { return thread.place.index % 32; }

template <class Element>
void point_at(Thread& thread, const void* corner, u64 pitch,
              int is_transposed) {
  const u64 down = is_transposed ? 1 : pitch;
  const u64 across = is_transposed ? pitch : 1;
  const Element* first = static_cast<const Element*>(corner) +
                         matrix_row(lane_of(thread)) * down +
                         matrix_column(lane_of(thread)) * across;
  Lane& lane = *thread.lane;
  lane.operands[0] = u64(first);
  lane.operands[1] = u64(first + across);
}

u64 bits_of(__msl_float2 pair) { return __builtin_bit_cast(u64, pair); }
__msl_float2 pair_of(u64 bits) {
  return __builtin_bit_cast(__msl_float2, bits);
}

}  // namespace

extern "C" {

const Work* __cpu_work_of(const Lane& lane) { return &lane.team->work; }

void __cpu_run_fiber(Lane& lane) {
  Thread thread = {lane.place(), &lane, &lane.team->work};
  __cpu_kernel(thread);
  thread.lane->end();
  __cpu_switch(thread.lane);
  __builtin_unreachable();
}

u32 __cpu_agree(Thread& thread, u32 lanes, int choice) {
  return combine<u32>(thread, Request::of(lanes, Collective::agree), choice);
}

void __cpu_threadgroup_barrier(Thread& thread, u32 lanes, int) {
  wait(thread, Request::of(lanes, Collective::threadgroup_barrier));
}

void __cpu_simdgroup_barrier(Thread& thread, u32 lanes, int) {
  wait(thread, Request::of(lanes, Collective::simdgroup_barrier));
}

u64 __cpu_spin(Thread& thread, u64 since) {
  exchange(thread, Request::of(0, Collective::spin), since);
  return 1;
}

u32 __cpu_ballot(Thread& thread, u32 lanes, int holds) {
  return combine<u32>(thread, Request::of(lanes, Collective::ballot), holds);
}

u32 __cpu_shuffle(Thread& thread, u32 lanes, u32 word, u32 source) {
  return combine(thread, Request::of(lanes, Collective::shuffle), word, source);
}

u32 __cpu_shuffle_up(Thread& thread, u32 lanes, u32 word, u32 delta,
                     u32 width) {
  const u32 lane = lane_of(thread);
  return __cpu_shuffle(thread, lanes, word,
                       (lane & (width - 1)) >= delta ? lane - delta : lane);
}

u32 __cpu_shuffle_down(Thread& thread, u32 lanes, u32 word, u32 delta,
                       u32 width) {
  const u32 lane = lane_of(thread);
  const bool is_inside = (lane & (width - 1)) + delta < width;
  return __cpu_shuffle(thread, lanes, word, is_inside ? lane + delta : lane);
}

u32 __cpu_shuffle_xor(Thread& thread, u32 lanes, u32 word, u32 mask) {
  return __cpu_shuffle(thread, lanes, word, lane_of(thread) ^ mask);
}

#define REDUCE(name, T)                                                      \
  T __cpu_##name(Thread& thread, u32 lanes, u32 how, u32 width, T x) {       \
    return combine(thread, Request::of(lanes, Collective::name, how, width), \
                   x);                                                       \
  }
REDUCE(reduce_float, float)
REDUCE(reduce_int, int)
REDUCE(reduce_uint, u32)

#define SCAN(name, T)                                                        \
  T __cpu_##name(Thread& thread, u32 lanes, u32 how, u32 width, T x,         \
                 T start) {                                                  \
    return combine(thread, Request::of(lanes, Collective::name, how, width), \
                   x, start);                                                \
  }
SCAN(scan_float, float)
SCAN(scan_uint, u32)

u32 __cpu_matrix_load_16(Thread& thread, u32 lanes, const void* corner,
                         u64 pitch, int is_transposed) {
  point_at<short>(thread, corner, pitch, is_transposed);
  return exchange(thread, Request::of(lanes, Collective::load_16), 0);
}

__msl_float2 __cpu_matrix_load_32(Thread& thread, u32 lanes, const void* corner,
                                  u64 pitch, int is_transposed) {
  point_at<float>(thread, corner, pitch, is_transposed);
  return pair_of(exchange(thread, Request::of(lanes, Collective::load_32), 0));
}

void __cpu_matrix_store_16(Thread& thread, u32 lanes, u32 pair, void* corner,
                           u64 pitch, int is_transposed) {
  point_at<short>(thread, corner, pitch, is_transposed);
  exchange(thread, Request::of(lanes, Collective::store_16), pair);
}

void __cpu_matrix_store_32(Thread& thread, u32 lanes, __msl_float2 pair,
                           void* corner, u64 pitch, int is_transposed) {
  point_at<float>(thread, corner, pitch, is_transposed);
  exchange(thread, Request::of(lanes, Collective::store_32), bits_of(pair));
}

__msl_float2 __cpu_matrix_product(Thread& thread, u32 lanes, __msl_float2 a,
                                  __msl_float2 b, __msl_float2 c) {
  Lane& lane = *thread.lane;
  lane.operands[0] = bits_of(a);
  lane.operands[1] = bits_of(b);
  return pair_of(
      exchange(thread, Request::of(lanes, Collective::product), bits_of(c)));
}

}  // extern "C"
