// What the host gives a compiled kernel to do. The host includes this file too.
#pragma once

#include "../entry/faults.h"
#include "../entry/place.h"

namespace __rt {

// A run of one slice's units, in row-major order. A unit is a group, or a
// thread if the kernel cannot tell groups apart.
struct Work {
  Geometry geometry;
  Triple units;
  u64 begin;
  u64 end;

  // An address for each of the entry's parameters.
  void* const* arguments;

  // Room for the threadgroup variables, aligned to a cache line.
  void* variables;

  // For each of the entry's parameters.
  const Bounds* bounds;
  Faults* faults;
};

struct GroupPlace {
  Triple position;
  Triple origin;
  SmallTriple size;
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

inline SmallTriple local_at(const SmallTriple& size, u32 index) {
  const u32 row = index / size.x;
  return {index % size.x, row % size.y, row / size.y};
}

inline Place place_in(const Geometry& geometry, const GroupPlace& group,
                      const SmallTriple& local, u32 index) {
  return {{group.origin.x + local.x, group.origin.y + local.y,
           group.origin.z + local.z},
          geometry.threads,
          group.position,
          geometry.groups,
          local,
          group.size,
          geometry.block_size,
          index};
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
