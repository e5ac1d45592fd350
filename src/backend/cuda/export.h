#pragma once

#include <array>
#include <cstdint>

#include "backend/backend.h"

namespace metalloid::backend::cuda {

/// The fields of __rt::Scalars, in prelude/cuda/interface.h.
inline constexpr size_t scalar_count = 15;

/// A whole plan as one dispatch that something else makes.
struct Dispatch {
  /// All but its export_tag and is_distinct.
  Variant variant;
  Size3 blocks;
  Size3 block_size;
  std::array<int32_t, scalar_count> scalars;
};

/// CUDA's limits on y and z, and on x what a signed 32-bit grid of threads
/// holds once it is rounded up.
inline constexpr Size3 max_exported_blocks = {0x7fffffff - 1024, 65535, 65535};

/// `most.x` counts threads; the other two count blocks. A plan that fits no
/// dispatch even when folded is a LaunchError.
Dispatch one_dispatch(const msl::Entry& entry, const Plan& plan,
                      Size3 most = max_exported_blocks);

/// Adds the scalars that an entry point with guards takes after its geometry.
/// `key` is the same for equal entries. It throws an earlier launch's fault.
void append_guards(Queue& queue, const msl::Entry& entry,
                   const std::string& key, std::span<const Binding> bindings,
                   std::vector<int32_t>& scalars);

}  // namespace metalloid::backend::cuda
