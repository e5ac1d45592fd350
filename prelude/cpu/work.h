// What the host and a compiled kernel share. The host includes this file too.
#pragma once

namespace __rt {

// One open Flow of a lane.
struct Link {
  Link* parent;
  u64 step;
  u32 index;
  u32 children;

  // A hash of the chain, up to but without this link's step.
  u64 seed;

  constexpr u64 hash() const { return seed + step * 0x9e3779b97f4a7c15; }
};

using Combine = void (*)(void* const* lanes, unsigned active);

struct SimdGroup {
  // Masks of lanes. A live lane that is neither running nor waiting at a SIMD
  // operation is at a threadgroup barrier.
  u32 live;
  u32 waiting;

  // Lanes with equal keys wait at the same operation, and are active together.
  u64 keys[32];
  void* operands[32];
  Combine combines[32];
};

// A thread of the group in hand, as a fiber.
struct alignas(64) Lane {
  // The switch knows the offsets of these three.
  void* stack;
  void* frame;
  void* resume;

  // Who runs when this one stops; null at the end of a batch.
  Lane* next;
  Link* link;
  SimdGroup* simd;
  SmallTriple local;
  u32 index;
};

// A switch prefetches the stack this many lanes on, so that many must follow.
inline constexpr u32 lookahead = 4;

struct GroupPlace {
  Triple position;
  Triple origin;
  SmallTriple size;
};

// The fibers of one CPU thread. The host decides which of them run next.
struct Team {
  // Where the CPU thread itself waits until its groups are done.
  Lane home;
  Lane after_home[lookahead];
  GroupPlace group;
  Lane* (*first_batch)(Team* team, void (*lane_main)());
  Lane* (*next_batch)(Team* team);
};

// A run of one slice's units, in row-major order. A unit is a group, or a
// thread if the kernel cannot tell groups apart.
struct Work {
  Geometry geometry;
  Triple units;
  u64 begin;
  u64 end;

  // An address for each of the entry's parameters.
  void* const* arguments;
  Team* team;

  // For a kernel that is split into loops.
  void* stack;
};

inline Triple unit_at(const Work& work, u64 index) {
  const u64 row = index / work.units.x;
  return {index % work.units.x, row % work.units.y, row / work.units.y};
}

inline void advance(const Triple& units, Triple& unit, u64 along_row) {
  unit.x += along_row;
  if (unit.x == units.x) {
    unit.x = 0;
    if (++unit.y == units.y) {
      unit.y = 0;
      ++unit.z;
    }
  }
}

inline GroupPlace group_at(const Geometry& geometry, const Triple& unit) {
  const Triple& first = geometry.first_block;
  const SmallTriple& full = geometry.block_size;
  const Triple group = {first.x + unit.x, first.y + unit.y, first.z + unit.z};
  const Triple origin = {group.x * full.x, group.y * full.y, group.z * full.z};
  return {group,
          origin,
          {size_at(origin.x, full.x, geometry.threads.x),
           size_at(origin.y, full.y, geometry.threads.y),
           size_at(origin.z, full.z, geometry.threads.z)}};
}

}  // namespace __rt
