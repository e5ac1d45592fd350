// Built-ins, and the loops that run a kernel which never waits. The inner
// counter is the position on x, in the narrowest type that holds it, which is
// the form that LLVM can vectorise.
#include "thread.h"

using namespace __rt;

namespace {

template <class Counter>
void for_each_thread(const Work& work) {
  const Geometry geometry = work.geometry;
  const Triple units = work.units;
  const Triple origin = group_at(geometry, {0, 0, 0}).origin;
  Triple unit = unit_at(work, work.begin);
  u64 left = work.end - work.begin;
  do {
    const u64 count = units.x - unit.x < left ? units.x - unit.x : left;
    const Counter end = origin.x + unit.x + count;
    for (Counter x = origin.x + unit.x; x < end; ++x) {
      Thread thread;
      thread.place.position = {x, origin.y + unit.y, origin.z + unit.z};
      thread.place.threads = geometry.threads;
      thread.work = &work;
      __cpu_kernel(thread);
    }
    left -= count;
    advance(units, unit, count);
  } while (left != 0);
}

template <class Counter>
void for_each_group(const Work& work) {
  const Geometry geometry = work.geometry;
  const Triple units = work.units;
  Triple unit = unit_at(work, work.begin);
  u64 left = work.end - work.begin;
  do {
    const GroupPlace group = group_at(geometry, unit);
    const Counter first = group.origin.x;
    const Counter end = first + group.size.x;
    u32 row = 0;
    u32 y = 0;
    u32 z = 0;
    do {
      for (Counter x = first; x < end; ++x) {
        __cpu_kernel({{{x, group.origin.y + y, group.origin.z + z},
                       geometry.threads,
                       group.position,
                       geometry.groups,
                       {u32(x - first), y, z},
                       group.size,
                       geometry.block_size,
                       row + u32(x - first)},
                      nullptr,
                      &work});
      }
      row += group.size.x;
      const bool ends_plane = ++y == group.size.y;
      y = ends_plane ? 0 : y;
      z += ends_plane;
    } while (z != group.size.z);
    advance(units, unit, 1);
  } while (--left != 0);
}

}  // namespace

#define BUILT_IN(name)                                          \
  u64 __cpu_##name(const Thread& thread, int axis) {            \
    const Triple value = thread.place.name();                   \
    return axis == 0 ? value.x : axis == 1 ? value.y : value.z; \
  }

extern "C" {

// The host never gives a kernel an empty run of units.
void __cpu_for_each_thread(const Work& work) { for_each_thread<u32>(work); }
void __cpu_for_each_group(const Work& work) { for_each_group<u32>(work); }
void __cpu_for_each_wide_thread(const Work& work) {
  for_each_thread<u64>(work);
}
void __cpu_for_each_wide_group(const Work& work) { for_each_group<u64>(work); }

BUILT_IN(thread_position_in_grid)
BUILT_IN(threads_per_grid)
BUILT_IN(grid_origin)
BUILT_IN(grid_size)
BUILT_IN(threadgroup_position_in_grid)
BUILT_IN(threadgroups_per_grid)
BUILT_IN(thread_position_in_threadgroup)
BUILT_IN(thread_index_in_threadgroup)
BUILT_IN(threads_per_threadgroup)
BUILT_IN(dispatch_threads_per_threadgroup)
BUILT_IN(thread_index_in_simdgroup)
BUILT_IN(simdgroup_index_in_threadgroup)
BUILT_IN(simdgroups_per_threadgroup)
BUILT_IN(dispatch_simdgroups_per_threadgroup)
BUILT_IN(thread_index_in_quadgroup)
BUILT_IN(quadgroup_index_in_threadgroup)
BUILT_IN(quadgroups_per_threadgroup)
BUILT_IN(dispatch_quadgroups_per_threadgroup)
BUILT_IN(threads_per_simdgroup)
BUILT_IN(thread_execution_width)

u32 __cpu_lane(const Thread& thread) { return thread.place.index % 32; }

u32 __cpu_live_lanes(const Thread& thread) {
  const SmallTriple size = thread.place.size;
  const u32 rest = size.x * size.y * size.z - thread.place.index / 32 * 32;
  return ~0U >> (rest < 32 ? 32 - rest : 0);
}

u64 __cpu_array_lead(const Thread& thread, u32 parameter) {
  return thread.work->bounds[parameter].lead;
}

u64 __cpu_array_size(const Thread& thread, u32 parameter) {
  return thread.work->bounds[parameter].size;
}

__attribute__((noinline, cold)) void __cpu_note_fault(Faults* faults, u64 site,
                                                      u64 offset, u64 size,
                                                      u64 x, u64 y, u64 z) {
  Fault& fault = GuardSite{site}.is_write() ? faults->write : faults->read;
  if (fault.site.bits == 0) {
    fault = {{site}, offset, size, {x, y, z}};
  }
}

void __cpu_fault(const Thread& thread, u64 site, u64 offset, u64 size) {
  const Triple position = thread.place.position;
  __cpu_note_fault(thread.work->faults, site, offset, size, position.x,
                   position.y, position.z);
}

// The scheduler counts SIMD groups at a barrier.
void __cpu_rejoin(const Thread&, u32) {}

}  // extern "C"
