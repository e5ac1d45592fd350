#pragma once

#include <atomic>

#include "backend/cuda/driver.h"
#include "prelude/entry/faults.h"

namespace metalloid::backend::cuda {

/// Host memory in which a GPU's kernels leave the first fault that their guards
/// find. Looking at it costs no call of the driver.
class FaultReport {
 public:
  FaultReport() = default;
  FaultReport(const FaultReport&) = delete;
  FaultReport& operator=(const FaultReport&) = delete;

  /// The context must be current. A fault that nobody has been told of when the
  /// program ends is printed, and makes its status 1.
  void allocate(const Driver& driver);

  __rt::FaultReport* device_address() const {
    return static_cast<__rt::FaultReport*>(device_address_);
  }

  bool has_fault() const {
    return std::atomic_ref(report_->is_ready).load(std::memory_order_acquire) !=
           0;
  }

  /// Throws the fault as a LaunchError, if there is one, and makes room for the
  /// next. Its `kernel` is the address of an msl::Entry.
  void throw_fault() const;

 private:
  __rt::FaultReport* report_ = nullptr;
  void* device_address_ = nullptr;
};

}  // namespace metalloid::backend::cuda
