// Runs a kernel that never waits for another thread. The inner counter is the
// position on x, in the narrowest type that holds it, which is the form that
// compilers can vectorise.
#pragma once

namespace __rt {

// For a kernel that cannot tell groups apart.
template <class Body>
__attribute__((always_inline)) inline void for_each_thread(const Work& work,
                                                           Body body) {
  const Geometry geometry = work.geometry;
  const Triple units = work.units;
  const Triple origin = group_at(geometry, {0, 0, 0}).origin;
  Triple unit = unit_at(work, work.begin);
  for (u64 left = work.end - work.begin; left != 0;) {
    const u64 count = units.x - unit.x < left ? units.x - unit.x : left;
    const Counter end = origin.x + unit.x + count;
    for (Counter x = origin.x + unit.x; x < end; ++x) {
      body(Place{{x, origin.y + unit.y, origin.z + unit.z}, geometry.threads});
    }
    left -= count;
    advance(units, unit, count);
  }
}

template <class Body>
__attribute__((always_inline)) inline void for_each_group(const Work& work,
                                                          Body body) {
  const Geometry geometry = work.geometry;
  const Triple units = work.units;
  Triple unit = unit_at(work, work.begin);
  for (u64 left = work.end - work.begin; left != 0; --left) {
    const GroupPlace group = group_at(geometry, unit);
    const Counter first = group.origin.x;
    const Counter end = first + group.size.x;
    for (u32 z = 0; z < group.size.z; ++z) {
      for (u32 y = 0; y < group.size.y; ++y) {
        const u32 row = group.size.x * (y + group.size.y * z);
        for (Counter x = first; x < end; ++x) {
          body(Place{{x, group.origin.y + y, group.origin.z + z},
                     geometry.threads,
                     group.position,
                     geometry.groups,
                     {u32(x - first), y, z},
                     group.size,
                     geometry.block_size,
                     row + u32(x - first)});
        }
      }
    }
    advance(units, unit, 1);
  }
}

}  // namespace __rt
