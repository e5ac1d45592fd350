// What a neutral module may call. The standard library is written over these,
// and each target defines them. Their types in IR are those of nvptx64.
#pragma once

using __msl_float2 = float __attribute__((ext_vector_type(2)));

// How two lanes' values are combined. Only integers have the last three.
enum __msl_combiner : int {
  __msl_sum,
  __msl_product,
  __msl_min,
  __msl_max,
  __msl_and,
  __msl_or,
  __msl_xor,
};

extern "C" {

// A built-in, by its number in msl::BuiltIn. One with no axes has 0 on y and z.
__attribute__((const)) unsigned long __msl_built_in(int which, int axis);

// This thread's index in its SIMD group, and the lanes that the SIMD group had
// at its start. Bit n of any `lanes` stands for lane n.
__attribute__((const)) unsigned __msl_lane();
__attribute__((const)) unsigned __msl_live_lanes();

// The lanes that control flow makes active here. The library passes it as each
// `lanes` below. No target sees it, since a pass works it out.
unsigned __msl_active_lanes();

// Each function that takes `lanes` is a collective: it waits until all those
// lanes that have not ended call it with the same `lanes`, at whatever place.

// Those of `lanes` whose `choice` equals this lane's. It orders no memory.
unsigned __msl_agree(unsigned lanes, int choice);

// Where `lanes` meet again after code that may hold a barrier. It is no
// collective, and a target whose barriers count SIMD groups drops it.
void __msl_rejoin(unsigned lanes);

// Orders all memory in the group. As on Apple's GPUs it counts SIMD groups: one
// has arrived when each of its lanes is here, has ended, or waits for lanes
// that are here. `flags` are mem_flags. In a kernel with no other collective,
// `lanes` is just __msl_live_lanes().
void __msl_threadgroup_barrier(unsigned lanes, int flags);

// Ends a turn of a loop that may wait for another thread's store, and lets
// others run. `since` is 0 if the turn saw something new, and else the result
// of the call in the turn before, which is never 0.
unsigned long __msl_spin(unsigned long since);

// `order` is a memory_order that is not relaxed, and `scope` a thread_scope.
void __msl_fence(int order, int scope);

// The rest order all memory among their lanes. A `width` is 32, or 4 for quads,
// and is a constant once the library is inlined, as is a combiner.
void __msl_simdgroup_barrier(unsigned lanes, int flags);

// Those of `lanes` whose `holds` is not 0.
unsigned __msl_ballot(unsigned lanes, int holds);

// The word of lane `source`, which is below 32.
unsigned __msl_shuffle(unsigned lanes, unsigned word, unsigned source);

// The word of the lane `delta` (below 32) places lower or higher in this lane's
// block of `width`, or its own if the block has no such lane.
unsigned __msl_shuffle_up(unsigned lanes, unsigned word, unsigned delta,
                          unsigned width);
unsigned __msl_shuffle_down(unsigned lanes, unsigned word, unsigned delta,
                            unsigned width);

// The word of lane `__msl_lane() ^ mask`, for a mask below 32.
unsigned __msl_shuffle_xor(unsigned lanes, unsigned word, unsigned mask);

// Over those of `lanes` in this lane's block of `width`. Blocks of 1, 2, 4...
// lanes are merged, so that floats round alike on every target. A scan gives
// those before this lane, and then `start`. Min and max ignore a NaN.
float __msl_reduce_float(unsigned lanes, __msl_combiner, unsigned width, float);
int __msl_reduce_int(unsigned lanes, __msl_combiner, unsigned width, int);
unsigned __msl_reduce_uint(unsigned lanes, __msl_combiner, unsigned width,
                           unsigned);
float __msl_scan_float(unsigned lanes, __msl_combiner, unsigned width,
                       float value, float start);
unsigned __msl_scan_uint(unsigned lanes, __msl_combiner, unsigned width,
                         unsigned value, unsigned start);

// An 8x8 matrix has Apple's layout. With lane bits b4 to b0, a lane holds row
// 4 b4 + 2 b2 + b1, and column 4 b3 + 2 b0 and the next. The first of the two
// is in the low half of a word. `pitch` counts elements.
unsigned __msl_matrix_load_16(unsigned lanes, const void* corner,
                              unsigned long pitch, int is_transposed);
__msl_float2 __msl_matrix_load_32(unsigned lanes, const void* corner,
                                  unsigned long pitch, int is_transposed);
void __msl_matrix_store_16(unsigned lanes, unsigned pair, void* corner,
                           unsigned long pitch, int is_transposed);
void __msl_matrix_store_32(unsigned lanes, __msl_float2 pair, void* corner,
                           unsigned long pitch, int is_transposed);

// a b + c. Halves and bfloats are widened first, where a pass can see it.
__msl_float2 __msl_matrix_product(unsigned lanes, __msl_float2 a,
                                  __msl_float2 b, __msl_float2 c);

}  // extern "C"
