#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metalloid/argument.h"
#include "metalloid/check.h"
#include "metalloid/measure.h"
#include "metalloid/plan.h"
#include "metalloid/stream.h"

namespace metalloid {

namespace detail {
struct KernelState;
}

/// A buffer parameter of a kernel.
struct Parameter {
  std::string name;

  /// As written in the source: "device const float* x".
  std::string declaration;

  /// Its `[[buffer(index)]]`.
  uint32_t index = 0;
  bool is_writable = false;

  /// One value, where a pointer is to any number of them.
  bool is_reference = false;

  /// The scalar type of the elements; none for a struct or void.
  std::optional<DType> dtype;

  /// Scalars in one element: 3 for a float3.
  uint32_t components = 1;
  uint64_t element_size_bytes = 1;
  uint64_t alignment_bytes = 1;
};

/// One compiled entry point. Copies are cheap, and any thread may use one.
class Kernel {
 public:
  const std::string& name() const;
  Device device() const;

  /// What a launch must be given, in the order of declaration. Parameters that
  /// a function constant switches off are left out.
  const std::vector<Parameter>& parameters() const;

  /// The most threads that one of its groups can have on this device.
  uint64_t max_group_size() const;
  uint64_t static_threadgroup_memory_bytes() const;

  /// Whether its results could depend on the group size.
  bool needs_group_size() const;

  /// With no size given, it is the tuned one for such a grid, else automatic.
  Plan plan(Threads grid, const PlanOptions& options = {}) const;
  Plan plan(Threads grid, AnyGroupSize, const PlanOptions& options = {}) const;
  Plan plan(Threads grid, GroupSize size,
            const PlanOptions& options = {}) const;
  Plan plan(Groups grid, GroupSize size, const PlanOptions& options = {}) const;

  /// Checks the arguments, then queues the whole plan: on the device's default
  /// stream, or on the one given. Nothing is queued if it throws a check.
  void launch(const Plan& plan, std::span<const Argument> arguments) const;
  void launch(const Plan& plan, std::span<const Argument> arguments,
              const Stream& stream) const;

  void launch(const Plan& plan,
              std::initializer_list<Argument> arguments) const {
    launch(plan, std::span(arguments.begin(), arguments.size()));
  }
  void launch(const Plan& plan, std::initializer_list<Argument> arguments,
              const Stream& stream) const {
    launch(plan, std::span(arguments.begin(), arguments.size()), stream);
  }

  /// Runs the plan on the CPU, wherever the arrays live, and reports races and
  /// other faults. The arrays are left as they are. It sees them as they stand
  /// after the work queued on the default stream, or on the one given.
  CheckReport check(const Plan& plan, std::span<const Argument> arguments,
                    const CheckOptions& options = {}) const;
  CheckReport check(const Plan& plan, std::span<const Argument> arguments,
                    const CheckOptions& options, const Stream& stream) const;
  CheckReport check(const Plan& plan, std::initializer_list<Argument> arguments,
                    const CheckOptions& options = {}) const {
    return check(plan, std::span(arguments.begin(), arguments.size()), options);
  }

  /// Times other group sizes for the plan's threads, on scratch copies. The
  /// fastest that gives the plan's own results is kept for later plans.
  TuneResult tune(const Plan& plan, std::span<const Argument> arguments,
                  const TuneOptions& options = {}) const;
  TuneResult tune(const Plan& plan, std::initializer_list<Argument> arguments,
                  const TuneOptions& options = {}) const {
    return tune(plan, std::span(arguments.begin(), arguments.size()), options);
  }

  /// Times the plan on scratch copies. A launch that leaves a part of an output
  /// unwritten, or that differs from its reference, is a CheckError instead.
  BenchResult bench(const Plan& plan, std::span<const Argument> arguments,
                    const BenchOptions& options = {}) const;
  BenchResult bench(const Plan& plan, std::initializer_list<Argument> arguments,
                    const BenchOptions& options = {}) const {
    return bench(plan, std::span(arguments.begin(), arguments.size()), options);
  }

 private:
  friend struct detail::Access;
  explicit Kernel(std::shared_ptr<detail::KernelState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace metalloid
