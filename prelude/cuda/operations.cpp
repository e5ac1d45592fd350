// Those of ../operations.h that concern neither built-ins nor matrices.
#include "../operations.h"

#include "warp.h"

using namespace __rt;
using namespace __rt::cuda;

namespace {

constexpr int device_scope = 2;

// Apple's barriers count SIMD groups, and CUDA's wait for every lane. So lanes
// that wait to rejoin others take part in each barrier that those come to.
// `awaited` is the lanes to rejoin, or 0 at a barrier.
void meet(u32 awaited) {
  const u32 live = hardware_lanes(facts, __msl_live_lanes());
  while (true) {
    const u32 alike = __nvvm_match_any_sync_i32(live, awaited);
    const u32 running = __nvvm_vote_ballot_sync(live, true);
    const bool has_rejoined = awaited != 0 && alike == (awaited & running);
    const bool is_wanted = __nvvm_vote_any_sync(live, awaited == 0);
    // Lanes that go on may yet come to a barrier, so the rest ask again.
    const bool some_go_on = __nvvm_vote_any_sync(live, has_rejoined);
    if (has_rejoined || (!some_go_on && !is_wanted)) {
      return;
    }
    if (!some_go_on) {
      // Unlike bar.sync, it may be reached at different places.
      __nvvm_barrier_sync(0);
      if (awaited == 0) {
        return;
      }
    }
  }
}

float combine(__msl_combiner combiner, float a, float b) {
  switch (combiner) {
    case __msl_sum:
      return a + b;
    case __msl_product:
      return a * b;
    case __msl_min:
      return __builtin_fminf(a, b);
    default:
      return __builtin_fmaxf(a, b);
  }
}

template <class Integer>
Integer combine(__msl_combiner combiner, Integer a, Integer b) {
  switch (combiner) {
    case __msl_sum:
      return a + b;
    case __msl_product:
      return a * b;
    case __msl_min:
      return b < a ? b : a;
    case __msl_max:
      return b > a ? b : a;
    case __msl_and:
      return a & b;
    case __msl_or:
      return a | b;
    default:
      return a ^ b;
  }
}

template <class T>
struct Combined {
  T total;
  T prefix;
};

template <class T>
[[gnu::always_inline]] inline Combined<T> combine_lanes(u32 lanes,
                                                        __msl_combiner combiner,
                                                        u32 width, T total,
                                                        T prefix) {
  const u32 members = order_among(lanes);
  const u32 lane = this_lane();
  const auto merge = [&](T other, u32 step) {
    total = combine(combiner, total, other);
    prefix = lane & step ? combine(combiner, other, prefix) : prefix;
  };
  if (lanes == ~0u) {
#pragma unroll
    for (u32 step = 1; step < 32; step *= 2) {
      if (step < width) {
        merge(value_across(~0u, total, step), step);
      }
    }
    return {total, prefix};
  }
  // All active lanes of a block hold its total, so any of them can give it.
#pragma nounroll
  for (u32 step = 1; step < width && lanes >> step != 0; step *= 2) {
    const u32 partners = lanes & ((1u << step) - 1) << ((lane ^ step) & -step);
    const T other = value_of_lane(
        members, total, partners != 0 ? 31 - __builtin_clz(partners) : lane);
    if (partners != 0) {
      merge(other, step);
    }
  }
  return {total, prefix};
}

template <class Integer>
[[gnu::always_inline]] inline Integer reduce_integers(u32 lanes,
                                                      __msl_combiner combiner,
                                                      u32 width,
                                                      Integer value) {
  if (facts.architecture < 80 || width != 32 || combiner == __msl_product) {
    return combine_lanes(lanes, combiner, width, value, value).total;
  }
  constexpr bool is_signed = Integer(-1) < 0;
  const u32 members = order_among(lanes);
  switch (combiner) {
    case __msl_min:
      return is_signed ? __nvvm_redux_sync_min(value, members)
                       : __nvvm_redux_sync_umin(value, members);
    case __msl_max:
      return is_signed ? __nvvm_redux_sync_max(value, members)
                       : __nvvm_redux_sync_umax(value, members);
    case __msl_and:
      return __nvvm_redux_sync_and(value, members);
    case __msl_or:
      return __nvvm_redux_sync_or(value, members);
    case __msl_xor:
      return __nvvm_redux_sync_xor(value, members);
    default:
      return __nvvm_redux_sync_add(value, members);
  }
}

// A shuffle's last operand for blocks of `width`, without its limit.
u32 blocks_of(u32 width) { return (32 - width) << 8; }

}  // namespace

extern "C" {

unsigned __msl_lane() { return this_lane(); }

unsigned __msl_agree(unsigned lanes, int choice) {
  return msl_lanes(
      facts, __nvvm_match_any_sync_i32(hardware_lanes(facts, lanes), choice));
}

// __msl_agree() for a choice of 0 or 1. A lane that has ended is in neither
// ballot.
unsigned __msl_cuda_agree_on_bit(unsigned lanes, int choice) {
  const u32 members = hardware_lanes(facts, lanes);
  const u32 ones = __nvvm_vote_ballot_sync(members, choice != 0);
  const u32 zeros = __nvvm_vote_ballot_sync(members, choice == 0);
  return msl_lanes(facts, choice != 0 ? ones : zeros);
}

void __msl_rejoin(unsigned lanes) { meet(hardware_lanes(facts, lanes)); }

void __msl_threadgroup_barrier(unsigned lanes, int) {
  if (!facts.has_divergent_barriers) {
    __syncthreads();
  } else if (lanes == __msl_live_lanes()) {
    __nvvm_barrier_sync(0);
  } else {
    meet(0);
  }
}

unsigned long __msl_spin(unsigned long) { return 1; }

void __msl_fence(int, int scope) {
  if (scope == device_scope) {
    __nvvm_membar_gl();
  } else {
    __nvvm_membar_cta();
  }
}

void __msl_simdgroup_barrier(unsigned lanes, int) { order_among(lanes); }

unsigned __msl_ballot(unsigned lanes, int holds) {
  return msl_lanes(facts,
                   __nvvm_vote_ballot_sync(order_among(lanes), holds != 0));
}

unsigned __msl_shuffle(unsigned lanes, unsigned word, unsigned source) {
  return value_of_lane(order_among(lanes), word, source);
}

unsigned __msl_shuffle_up(unsigned lanes, unsigned word, unsigned delta,
                          unsigned width) {
  const u32 members = order_among(lanes);
  if (facts.has_matrix_lanes) {
    const u32 lane = this_lane();
    return value_of_lane(members, word,
                         (lane & (width - 1)) >= delta ? lane - delta : lane);
  }
  return __nvvm_shfl_sync_up_i32(members, word, delta, blocks_of(width));
}

unsigned __msl_shuffle_down(unsigned lanes, unsigned word, unsigned delta,
                            unsigned width) {
  const u32 members = order_among(lanes);
  if (facts.has_matrix_lanes) {
    const u32 lane = this_lane();
    return value_of_lane(
        members, word,
        (lane & (width - 1)) + delta < width ? lane + delta : lane);
  }
  return __nvvm_shfl_sync_down_i32(members, word, delta,
                                   blocks_of(width) | last_lane);
}

unsigned __msl_shuffle_xor(unsigned lanes, unsigned word, unsigned mask) {
  return value_across(order_among(lanes), word, mask);
}

float __msl_reduce_float(unsigned lanes, __msl_combiner combiner,
                         unsigned width, float value) {
  return combine_lanes(lanes, combiner, width, value, value).total;
}

int __msl_reduce_int(unsigned lanes, __msl_combiner combiner, unsigned width,
                     int value) {
  return reduce_integers(lanes, combiner, width, value);
}

unsigned __msl_reduce_uint(unsigned lanes, __msl_combiner combiner,
                           unsigned width, unsigned value) {
  return reduce_integers(lanes, combiner, width, value);
}

float __msl_scan_float(unsigned lanes, __msl_combiner combiner, unsigned width,
                       float value, float start) {
  return combine_lanes(lanes, combiner, width, value, start).prefix;
}

unsigned __msl_scan_uint(unsigned lanes, __msl_combiner combiner,
                         unsigned width, unsigned value, unsigned start) {
  return combine_lanes(lanes, combiner, width, value, start).prefix;
}

}  // extern "C"
