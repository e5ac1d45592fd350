#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "backend/backend.h"
#include "backend/cuda/driver.h"
#include "backend/cuda/fault_report.h"
#include "base/once_map.h"

namespace metalloid::backend::cuda {

/// One GPU's primary context, which frameworks in this process share. It is
/// kept until the process ends.
class Context {
 public:
  Context(const Driver& driver, int index);

  const Driver& driver() const { return driver_; }
  const FaultReport& fault_report() const { return fault_report_; }
  int attribute(DeviceAttribute which) const;

  Memory allocate(uint64_t size_bytes);

  /// The pool behind scratch memory; null if the device has none.
  Handle pool();
  [[noreturn]] void fail_to_allocate(Status result, uint64_t size_bytes) const;

  /// The last kernel launched on any stream, since a fault shows on them all.
  std::atomic<const std::string*>& last_kernel() { return last_kernel_; }

  /// Makes the context current while it lives.
  class Scope {
   public:
    explicit Scope(const Context& context) noexcept;
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const Driver& driver_;
    bool must_pop_ = false;
  };

  /// A Scope for calls that are no part of any stream's work, and that would
  /// otherwise spoil a capture in progress.
  class SetupScope {
   public:
    explicit SetupScope(const Context& context) noexcept;
    ~SetupScope();
    SetupScope(const SetupScope&) = delete;
    SetupScope& operator=(const SetupScope&) = delete;

   private:
    Scope scope_;
    const Driver& driver_;
    int mode_ = relaxed_capture_mode;
  };

 private:
  const Driver& driver_;
  int index_;
  int device_ = 0;
  Handle handle_ = nullptr;
  FaultReport fault_report_;
  OnceMap<int, Handle> pool_;
  std::atomic<const std::string*> last_kernel_ = nullptr;
};

}  // namespace metalloid::backend::cuda
