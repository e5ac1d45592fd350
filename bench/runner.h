#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "metalloid/metalloid.h"
#include "workloads.h"

namespace metalloid::bench {

/// Queues one run, and need not wait for it.
using Launcher = std::function<void()>;

/// kernels/<name>.metal, and the kernel in it.
Source msl_source(const std::string& name, bool unchecked = false);
Kernel msl_kernel(const Device& device, const std::string& name);

/// A workload's buffers on a device. A peer that shares the device's memory
/// uses these too, so that neither side is luckier in its addresses.
class Runner {
 public:
  /// The workload must outlive this.
  Runner(const Device& device, const Workload& workload);

  /// The output, then the inputs.
  const std::vector<Array>& arrays() const { return arrays_; }

  /// Runs the workload's MSL kernel on the default stream.
  Launcher msl_launcher(const Size3& group_size, bool unchecked = false) const;

  /// Resets the output, runs once, and throws if any result is wrong.
  void verify(const Launcher& launch, std::string_view side);

 private:
  Device device_;
  const Workload& workload_;
  std::vector<Array> arrays_;
  Buffer result_;
};

}  // namespace metalloid::bench
