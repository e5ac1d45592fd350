#pragma once

#include <span>

#include "base/small_buffer.h"
#include "runtime/array_state.h"
#include "runtime/host_values.h"
#include "runtime/kernel_state.h"

namespace metalloid::detail {

/// One launch's arguments, checked against the signature and put in the form
/// that a back end takes. An ordinary launch needs no heap for it.
class BoundArguments {
 public:
  /// Throws ArgumentError. The plan has been checked, and must outlive this.
  BoundArguments(const KernelState& kernel, const Plan& plan,
                 std::span<const Argument> arguments);

  backend::Launch launch() const {
    return {plan_, bindings_.span(), memory_bytes_, is_distinct_};
  }

 private:
  static constexpr size_t usual_count = 48;

  void bind_the_rest();
  backend::Binding bind(size_t index, const Argument& argument);
  backend::Binding bind_resource(size_t index, const Argument& argument);
  backend::Binding bind_array(size_t index, const Array& array, bool as_it_is);
  backend::Binding bind_numbers(size_t index, std::span<const Number> numbers);
  backend::Binding bind_bytes(size_t index, std::span<const std::byte> bytes);
  void bound(size_t index, const Extent& extent, backend::Binding& binding);
  bool has_overlap();

  const KernelState& kernel_;
  const Plan& plan_;
  SmallBuffer<backend::Binding, usual_count> bindings_;

  /// For each argument; empty for a host value.
  SmallBuffer<Extent, usual_count> extents_;
  HostValues values_;
  uint64_t memory_bytes_ = 0;
  bool is_distinct_ = true;
};

}  // namespace metalloid::detail
