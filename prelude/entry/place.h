// Where one thread is. It has a function for each built-in, of the same name.
// A target fills every field, and its compiler drops those that go unread.
#pragma once

#include "geometry.h"

namespace __rt {

struct Place {
  Triple position;
  Triple threads;
  Triple group;
  Triple groups;
  SmallTriple local;

  // At an edge, `size` is less than `full_size`.
  SmallTriple size;
  SmallTriple full_size;
  u32 index;

  static Triple wide(SmallTriple v) { return {v.x, v.y, v.z}; }
  static Triple scalar(u32 value) { return {value, 0, 0}; }
  static Triple parts_of(SmallTriple v, u32 part) {
    return scalar((v.x * v.y * v.z + part - 1) / part);
  }

  Triple thread_position_in_grid() const { return position; }
  Triple threads_per_grid() const { return threads; }
  Triple grid_origin() const { return {0, 0, 0}; }
  Triple grid_size() const { return threads; }
  Triple threadgroup_position_in_grid() const { return group; }
  Triple threadgroups_per_grid() const { return groups; }
  Triple thread_position_in_threadgroup() const { return wide(local); }
  Triple thread_index_in_threadgroup() const { return scalar(index); }
  Triple threads_per_threadgroup() const { return wide(size); }
  Triple dispatch_threads_per_threadgroup() const { return wide(full_size); }
  Triple thread_index_in_simdgroup() const { return scalar(index % 32); }
  Triple simdgroup_index_in_threadgroup() const { return scalar(index / 32); }
  Triple simdgroups_per_threadgroup() const { return parts_of(size, 32); }
  Triple dispatch_simdgroups_per_threadgroup() const {
    return parts_of(full_size, 32);
  }
  Triple thread_index_in_quadgroup() const { return scalar(index % 4); }
  Triple quadgroup_index_in_threadgroup() const { return scalar(index / 4); }
  Triple quadgroups_per_threadgroup() const { return parts_of(size, 4); }
  Triple dispatch_quadgroups_per_threadgroup() const {
    return parts_of(full_size, 4);
  }
  Triple threads_per_simdgroup() const { return scalar(32); }
  Triple thread_execution_width() const { return scalar(32); }
};

// The threads that a group has on one axis.
template <class Index>
inline u32 size_at(Index origin, u32 full_size, Index threads) {
  return threads - origin < full_size ? u32(threads - origin) : full_size;
}

}  // namespace __rt
