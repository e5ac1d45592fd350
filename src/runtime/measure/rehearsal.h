#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/measure/scratch_arguments.h"
#include "runtime/measure/values.h"

namespace metalloid::detail {

struct WritableBuffer {
  /// Its position among the arguments.
  size_t argument;
  std::string name;
  Array original;
  Array copy;
  Pieces pieces;

  /// An output is written whole; any other buffer is state.
  bool is_output = false;
};

/// Launches of a kernel on scratch copies, each from the caller's own values,
/// which are never written.
class Rehearsal {
 public:
  /// Checks all that a launch would. The arguments must outlive this.
  Rehearsal(std::string operation, Kernel kernel, const Plan& plan,
            std::span<const Argument> arguments,
            const std::vector<std::string>& outputs);

  const std::vector<WritableBuffer>& buffers() const { return buffers_; }

  /// The position in buffers() of the one with this name or index. Any other
  /// name is an ArgumentError.
  size_t buffer_named(const std::string& name) const;

  /// What one launch leaves in each of buffers(). A CheckError if it leaves a
  /// part of an output unwritten, or writes beside a buffer.
  std::vector<Values> checked_results(const Plan& plan) const;

  /// The same with no search for unwritten parts, which hold the same poison.
  std::vector<Values> results(const Plan& plan) const;

  /// One sample of a launch's time. It is known to take about `estimate`
  /// seconds; 0 if nothing is known.
  double seconds(const Plan& plan, double estimate) const;

 private:
  void declare_output(const std::string& name);
  std::vector<Values> run(const Plan& plan, std::byte poison) const;
  void check_written(const WritableBuffer& buffer, const Plan& plan,
                     const Values& first, const Values& second) const;

  std::string operation_;
  Kernel kernel_;
  std::span<const Argument> originals_;
  ScratchArguments scratch_;
  std::vector<WritableBuffer> buffers_;
};

/// A launch of a sound plan on the default stream, with none of the checker's
/// work that METALLOID_CHECK adds to Kernel::launch.
void launch_for_timing(const Kernel& kernel, const Plan& plan,
                       std::span<const Argument> arguments);

/// The device's time for what `work` queues on the default stream. Work that
/// takes about `estimate` seconds is repeated until the clock can resolve it.
double seconds_of(const Device& device, const std::function<void()>& work,
                  double estimate);

/// The value that this share of the samples lie below. There is at least one.
double quantile(std::vector<double> samples, double share);

}  // namespace metalloid::detail
