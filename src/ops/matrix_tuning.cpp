#include "ops/matrix_tuning.h"

#include <fmt/core.h>

#include <algorithm>

#include "metalloid/error.h"

namespace metalloid::ops {

void check_tuning(const Call& call, const MatrixTuning& tuning) {
  const auto check = [&](std::string_view name,
                         uint64_t MatrixTuning::* field) {
    const uint64_t value = tuning.*field;
    const uint64_t limit = MatrixTuning().*field;
    if (value == 0 || value > limit) {
      throw ArgumentError(
          call.message(
              fmt::format("The tuning's {} is {}. Give a number from 1 to {}.",
                          name, value, limit)),
          value, limit);
    }
  };
  check("max_length", &MatrixTuning::max_length);
  check("max_batch", &MatrixTuning::max_batch);
  check("max_elements", &MatrixTuning::max_elements);
}

bool may_use_simdgroups(const Call& call, const MatrixTuning& tuning,
                        uint64_t group_size, uint64_t memory_bytes) {
  const Limits& limits = call.device().limits();
  return tuning.use_simdgroups.value_or(call.device().info().target !=
                                        Target::cpu) &&
         group_size <=
             std::min(limits.max_group_size, limits.max_threads_per_axis.x) &&
         memory_bytes <= std::min(limits.max_threadgroup_memory_bytes,
                                  limits.max_static_threadgroup_memory_bytes);
}

bool uses_lines(const Call& call, const MatrixTuning& tuning) {
  return call.device().info().target == Target::cpu && !tuning.use_simdgroups;
}

uint64_t line_length() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    return 32;
  }
#endif
  return 16;
}

uint64_t pack_along(const Array& array, size_t axis) {
  const uint64_t pack = pack_bytes / size_bytes(array.dtype());
  bool is_packed =
      reinterpret_cast<uintptr_t>(array.data()) % pack_bytes == 0 &&
      array.strides()[axis] == 1 && array.shape()[axis] % pack == 0;
  for (size_t other = 0; other < array.shape().size(); ++other) {
    is_packed =
        is_packed && (other == axis || array.shape()[other] == 1 ||
                      array.strides()[other] % static_cast<int64_t>(pack) == 0);
  }
  return is_packed ? pack : 1;
}

}  // namespace metalloid::ops
