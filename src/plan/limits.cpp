#include "metalloid/limits.h"

#include <algorithm>

#include "plan/tighter_limits.h"

namespace metalloid {
namespace {

constexpr uint64_t max_uint = 0xffffffff;

Size3 lower_of(const Size3& a, const Size3& b) {
  return {std::min(a.x, b.x), std::min(a.y, b.y), std::min(a.z, b.z)};
}

bool have_same_figures(const Limits& a, const Limits& b) {
  return a.max_groups_per_axis == b.max_groups_per_axis &&
         a.max_threads_per_axis == b.max_threads_per_axis &&
         a.max_group_size == b.max_group_size &&
         a.max_threadgroup_memory_bytes == b.max_threadgroup_memory_bytes &&
         a.max_buffer_bytes == b.max_buffer_bytes &&
         a.max_static_threadgroup_memory_bytes ==
             b.max_static_threadgroup_memory_bytes &&
         a.max_buffers == b.max_buffers && a.has_double == b.has_double;
}

}  // namespace

Limits Limits::metal() {
  return {.origin = "Metal",
          .max_groups_per_axis = {max_uint, max_uint, max_uint},
          .max_threads_per_axis = {max_uint, max_uint, max_uint},
          .max_threadgroup_memory_bytes = 32768,
          .max_buffers = 31,
          .has_double = false};
}

Limits Limits::cuda() {
  return {.origin = "CUDA",
          .max_groups_per_axis = {0x7fffffff, 65535, 65535},
          .max_threadgroup_memory_bytes = 49152};
}

Limits Limits::hip() {
  // HIP counts an edge group as whole, and that count must stay under 2^32.
  constexpr uint64_t threads = max_uint - 1023;
  return {.origin = "HIP",
          .max_groups_per_axis = {0x7fffffff, 65535, 65535},
          .max_threads_per_axis = {threads, threads, threads},
          .max_threadgroup_memory_bytes = 65536};
}

Limits tighter_of(const Limits& first, const Limits& second) {
  Limits result = {
      .origin = first.origin,
      .max_groups_per_axis =
          lower_of(first.max_groups_per_axis, second.max_groups_per_axis),
      .max_threads_per_axis =
          lower_of(first.max_threads_per_axis, second.max_threads_per_axis),
      .max_group_size = std::min(first.max_group_size, second.max_group_size),
      .max_threadgroup_memory_bytes =
          std::min(first.max_threadgroup_memory_bytes,
                   second.max_threadgroup_memory_bytes),
      .max_buffer_bytes =
          std::min(first.max_buffer_bytes, second.max_buffer_bytes),
      .max_static_threadgroup_memory_bytes =
          std::min(first.max_static_threadgroup_memory_bytes,
                   second.max_static_threadgroup_memory_bytes),
      .max_buffers = std::min(first.max_buffers, second.max_buffers),
      .has_double = first.has_double && second.has_double};
  if (!have_same_figures(result, first)) {
    result.origin = have_same_figures(result, second)
                        ? second.origin
                        : first.origin + " under " + second.origin;
  }
  return result;
}

}  // namespace metalloid
