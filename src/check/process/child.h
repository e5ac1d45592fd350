#pragma once

#include "check/monitor/monitor.h"
#include "check/process/mapping.h"

namespace metalloid::check {

/// One run of a launch in a child process. The child sees the caller's arrays
/// without a copy, and neither its writes nor its crashes reach the caller.
class ChildRun {
 public:
  /// Returns when the child has ended. A failure of the checker itself, not of
  /// the kernel, is a DeviceError.
  ChildRun(const Program& program, const Launch& launch);

  const Log& log() const { return *memory_.get<Log>(); }

 private:
  Mapping memory_;
};

}  // namespace metalloid::check
