// What runs a kernel that has been vectorised. Its Thread is the first lane's.
#include "thread.h"

using namespace __rt;

// The compiler defines these.
extern "C" u32 __cpu_vector_width();
extern "C" Lane* __cpu_switch(Lane* lane);

namespace {

u32 lanes_below(u64 count) {
  return ~0U >>
         (32 - (count < __cpu_vector_width() ? count : __cpu_vector_width()));
}

u32 count_of(const SmallTriple& size) { return size.x * size.y * size.z; }

}  // namespace

extern "C" {

// A vector is part of a row of the grid, from a multiple of its width.
void __cpu_for_each_vector(const Work& work) {
  const u32 width = __cpu_vector_width();
  const Geometry geometry = work.geometry;
  const Triple units = work.units;
  const Triple origin = group_at(geometry, {0, 0, 0}).origin;
  Team team = {work, {{}, {}, {width, 1, 1}}};
  Triple unit = unit_at(work, work.begin);
  u64 left = work.end - work.begin;
  do {
    const u64 count = units.x - unit.x < left ? units.x - unit.x : left;
    const u64 first = origin.x + unit.x;
    const u64 end = first + count;
    Thread thread;
    thread.place.position = {first - first % width, origin.y + unit.y,
                             origin.z + unit.z};
    thread.place.threads = geometry.threads;
    thread.place.index = 0;
    thread.work = &work;
    thread.team = &team;
    team.group.origin = thread.place.position;
    u32 begun = ~0U << first % width;
    u64 x = thread.place.position.x;
    do {
      team.group.origin.x = thread.place.position.x = x;
      thread.lanes = begun & lanes_below(end - x);
      __cpu_kernel(thread);
      begun = ~0U;
      x += width;
    } while (x < end);
    left -= count;
    advance(units, unit, count);
  } while (left != 0);
}

// With no barrier, a group's vectors run one after the other.
void __cpu_for_each_group_of_vectors(const Work& work) {
  const u32 width = __cpu_vector_width();
  const Geometry geometry = work.geometry;
  const Triple units = work.units;
  Team team = {work, {}};
  Triple unit = unit_at(work, work.begin);
  u64 left = work.end - work.begin;
  do {
    const GroupPlace group = group_at(geometry, unit);
    team.group = group;
    const u32 count = count_of(group.size);
    SmallTriple local = {0, 0, 0};
    u32 index = 0;
    do {
      Thread thread = {place_in(geometry, group, local, index), nullptr, &work,
                       &team, lanes_below(count - index)};
      __cpu_kernel(thread);
      index += width;
      local.x += width;
      if (local.x >= group.size.x && index < count) {
        local = local_at(group.size, index);
      }
    } while (index < count);
    advance(units, unit, 1);
  } while (--left != 0);
}

// With barriers, each SIMD group has a stack, on which it runs group after
// group. See src/backend/cpu/vector_team.h.
void __cpu_run_simdgroup(Lane& own) {
  for (Lane* lane = &own;;) {
    const Team& team = *lane->team;
    Thread thread = {lane->place(), lane, &team.work, &team,
                     lanes_below(count_of(team.group.size) - lane->index)};
    __cpu_kernel(thread);
    *thread.lane->unended &= ~(1U << thread.lane->index / 32);
    lane = __cpu_switch(thread.lane);
  }
}

const Work* __cpu_work_of_simdgroup(const Lane& lane) {
  return &lane.team->work;
}

void __cpu_next_simdgroup(Thread& thread) {
  thread.lane = __cpu_switch(thread.lane);
}

u32 __cpu_vector_lanes(const Thread& thread) { return thread.lanes; }
const Team* __cpu_team(const Thread& thread) { return thread.team; }

// Makes it another thread of its group, for an operation that runs by lanes.
void __cpu_become(Thread& thread, u32 index) {
  const GroupPlace& group = thread.team->group;
  thread.place = place_in(thread.work->geometry, group,
                          local_at(group.size, index), index);
}

}  // extern "C"
