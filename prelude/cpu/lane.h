// What a fiber and the host's scheduler share. The host includes this file too.
#pragma once

#include "work.h"

namespace __rt {

// What a lane can wait for. A collective replaces each lane's `value` by its
// result. "x, y" stands for the low and the high half of that word.
enum class Collective : u32 {
  threadgroup_barrier,  // Leaves the value alone, as does the next.
  simdgroup_barrier,
  agree,         // choice -> lanes
  ballot,        // holds -> lanes
  shuffle,       // word, source -> word, or 0 from a lane that is not active
  reduce_float,  // value -> total
  reduce_int,
  reduce_uint,
  scan_float,  // value, start -> total
  scan_uint,
  load_16,  // -> two elements, from the addresses in `operands`
  load_32,
  store_16,  // two elements, to the addresses in `operands`
  store_32,
  product,  // c -> a b + c, with a and b in `operands`
  spin,     // Waits for no lane. The value is 0 if the turn saw something new.
};

// The same as __msl_combiner, whose header the host's compiler cannot read.
enum class Combiner : u32 { sum, product, min, max, bit_and, bit_or, bit_xor };

// Lanes take part in a collective together when their requests are equal.
struct Request {
  u64 bits;

  static constexpr Request of(u32 lanes, Collective collective,
                              u32 combiner = 0, u32 width = 32) {
    return {lanes | u64(u32(collective) | combiner << 8 | width << 16) << 32};
  }
  constexpr u32 lanes() const { return u32(bits); }
  constexpr Collective collective() const {
    return Collective(bits >> 32 & 0xff);
  }
  constexpr Combiner combiner() const { return Combiner(bits >> 40 & 0xff); }
  constexpr u32 width() const { return u32(bits >> 48); }
};

// Where in a matrix the first of a lane's two elements is.
constexpr u32 matrix_row(u32 lane) { return (lane >> 2 & 4) | (lane >> 1 & 3); }
constexpr u32 matrix_column(u32 lane) {
  return (lane >> 1 & 4) | (lane << 1 & 2);
}

// Where a fiber has stopped. A switch keeps no other register.
struct Context {
  void* stack;
  void* frame;
  void* resume;

  // Who runs when this one stops: the next lane that can, or the scheduler.
  Context* next;
};

struct Team {
  Work work;
  GroupPlace group;
};

// A thread of the group in hand, as a fiber. A switch touches its first line.
struct alignas(64) Lane {
  Context context;
  Request request;
  u64 value;
  u64 operands[2];

  const Team* team;

  // The lanes of its SIMD group that have not ended.
  u32* unended;
  SmallTriple local;
  u32 index;

  Place place() const {
    return place_in(team->work.geometry, team->group, local, index);
  }

  // After this it must stop, and is never resumed.
  void end() const { *unended &= ~(1U << index % 32); }
};

// Runs one thread, and never returns.
using FiberMain = void (*)(Lane* lane);

// A switch prefetches the stack this many lanes on, so that many must follow.
inline constexpr u32 lookahead = 4;

}  // namespace __rt
