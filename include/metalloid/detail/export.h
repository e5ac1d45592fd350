#pragma once

// For the project's own layers. Any release may change or remove it.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metalloid/kernel.h"

namespace metalloid::detail {

/// A whole launch as one CUDA dispatch, for a framework that launches cubins
/// itself. The entry takes the address of each of the kernel's parameters, in
/// order, and then `scalars`.
struct ExportedLaunch {
  /// The entry's name. It differs whenever the code does.
  std::string symbol;
  std::string cubin;
  std::vector<int32_t> scalars;

  /// A whole number of blocks, and less than 2^31 on each axis. Surplus threads
  /// do nothing.
  Size3 threads;
  Size3 block_size;
};

struct ExportOptions {
  /// Whether a writable buffer may overlap another buffer.
  bool may_alias = false;

  /// 90 for sm_90. Without it, the kernel has to be on a CUDA device.
  std::optional<int> architecture;

  /// Of the array for each of the kernel's parameters. With these, and on a
  /// CUDA device, the launch has guards. A fault is thrown by that device's
  /// next call.
  std::vector<uint64_t> sizes_bytes;
};

/// The plan must not be empty, and the kernel must have no `[[threadgroup]]`
/// parameter, nor one that is switched off. Nothing checks the arguments'
/// types.
ExportedLaunch export_launch(const Kernel& kernel, const Plan& plan,
                             const ExportOptions& options = {});

}  // namespace metalloid::detail
