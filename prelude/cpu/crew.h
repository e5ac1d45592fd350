// Runs a kernel that has its own loops over threads; src/msl/loops/ writes
// them. A crew is a group, or a run along x if the kernel cannot tell groups
// apart.
#pragma once

#define __RT_INLINE __attribute__((always_inline)) inline

namespace __rt {

inline constexpr u32 max_group_size = 1024;

// Copied whole, these go through memory, where a wide load waits for the narrow
// stores before it.
template <class Three>
__RT_INLINE Three by_parts(const Three& v) {
  return {v.x, v.y, v.z};
}
__RT_INLINE Place by_parts(const Place& place) {
  return {by_parts(place.position),  by_parts(place.threads),
          by_parts(place.group),     by_parts(place.groups),
          by_parts(place.local),     by_parts(place.size),
          by_parts(place.full_size), place.index};
}

struct Crew {
  // Of its first thread.
  Place place;

  __RT_INLINE u32 count() const {
    return place.size.x * place.size.y * place.size.z;
  }
};

// Declared const for the same reason as running().
__attribute__((const, noinline)) inline Place& crew_place() {
  static __thread Place place;
  return place;
}

__RT_INLINE Crew current_crew() { return {by_parts(crew_place())}; }

struct Thread {
  Place place;

  // Its place in the crew, and in its row. Both are wide, so that the compiler
  // sees addresses that cannot wrap.
  long slot;
  long step;

  __RT_INLINE unsigned lane() const { return place.index % 32; }
};

// The same index, spelt so that one which grows by `step` is seen not to wrap.
// It is exact: unless `is_large`, no buffer has 2^31 - 2^24 bytes, and `step`
// is under 2^24.
template <class Index>
__RT_INLINE auto along(Index index, long step) {
  if constexpr (!is_large && (__is_same(Index, int) || __is_same(Index, u32))) {
    return int(u32(index) - u32(step)) + step;
  } else {
    return index;
  }
}

struct Row {
  const Crew& crew;
  u32 y, z, first;

  __RT_INLINE Thread at(Counter x, long step) const {
    Thread thread = {by_parts(crew.place), first + step, step};
    Place& place = thread.place;
    place.position = {x, place.position.y + y, place.position.z + z};
    place.local = {u32(step), y, z};
    place.index = first + u32(step);
    return thread;
  }
  __RT_INLINE Thread at(u32 step) const {
    return at(Counter(crew.place.position.x + step), step);
  }

  template <class Body>
  __RT_INLINE void run(u32 begin, u32 end, bool is_inside, Body& body) const {
    const Counter last = crew.place.position.x + end;
    long step = begin;
    for (Counter x = crew.place.position.x + begin; x < last; ++x, ++step) {
      body(at(x, step), is_inside);
    }
  }

  // The first step from `low` at which a test that changes once is `wanted`.
  // Most change near an end, if at all.
  template <class Test>
  __RT_INLINE u32 find(u32 low, bool wanted, Test& test) const {
    u32 high = crew.place.size.x;
#pragma GCC unroll 1
    for (u32 turn = 0; low < high; ++turn) {
      const u32 step = turn >= 4 ? (low + high) / 2 : turn % 2 ? high - 1 : low;
      (test(at(step)) == wanted ? high = step : low = step + 1);
    }
    return low;
  }
};

template <class Visit>
__RT_INLINE void each_row(const Crew& crew, Visit visit) {
  const SmallTriple size = crew.place.size;
  for (Row row = {crew, 0, 0, 0}; row.z < size.z; row.first += size.x) {
    visit(row);
    if (++row.y == size.y) {
      row.y = 0;
      ++row.z;
    }
  }
}

struct Everyone {};

template <class Body>
__RT_INLINE void each(const Crew& crew, Everyone, Body body) {
  each_row(crew, [&](const Row& row) __attribute__((always_inline)) {
    row.run(0, crew.place.size.x, false, body);
  });
}

// The body is told whether both tests hold. Along a row, the first becomes true
// and the second false, so the threads in between run with no test at all.
template <class Rising, class Falling, class Body>
__RT_INLINE void each(const Crew& crew, Everyone, Rising rising,
                      Falling falling, Body body) {
  if constexpr (is_large) {
    each(crew, Everyone(),
         [&](const Thread& me, bool) __attribute__((always_inline)) {
           body(me, rising(me) && falling(me));
         });
  } else {
    each_row(crew, [&](const Row& row) __attribute__((always_inline)) {
      const u32 low = row.find(0, true, rising);
      const u32 high = row.find(low, false, falling);
      u32 begin = 0;
      u32 end = low;
#pragma GCC unroll 1
      for (int side = 0; side < 2; ++side) {
        row.run(begin, end, false, body);
        if (side == 1) {
          break;
        }
        row.run(low, high, true, body);
        begin = high;
        end = crew.place.size.x;
      }
    });
  }
}

template <bool is_group, class Kernel>
__RT_INLINE void for_each_crew(const Work& work, Kernel kernel) {
  constexpr u64 longest_run = 1 << 20;
  const Geometry geometry = work.geometry;
  const Triple units = work.units;
  const Triple origin = group_at(geometry, {0, 0, 0}).origin;
  Triple unit = unit_at(work, work.begin);
  for (u64 left = work.end - work.begin; left != 0;) {
    u64 count = 1;
    Place place = {.threads = by_parts(geometry.threads),
                   .groups = by_parts(geometry.groups),
                   .full_size = by_parts(geometry.block_size)};
    if constexpr (is_group) {
      const GroupPlace group = group_at(geometry, unit);
      place.position = group.origin;
      place.group = group.position;
      place.size = group.size;
      if (place.size.x - 1 >= max_group_size) {
        __builtin_unreachable();
      }
    } else {
      count = units.x - unit.x < left ? units.x - unit.x : left;
      count = count < longest_run ? count : longest_run;
      place.position = {origin.x + unit.x, origin.y + unit.y,
                        origin.z + unit.z};
      place.size = {u32(count), 1, 1};
    }
    crew_place() = by_parts(place);
    kernel(place);
    left -= count;
    advance(units, unit, count);
  }
}

}  // namespace __rt
