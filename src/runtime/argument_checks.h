#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/array_state.h"
#include "runtime/kernel_state.h"

namespace metalloid::detail {

/// Each throws an ArgumentError that names the parameter, or does nothing.
class ArgumentCheck {
 public:
  ArgumentCheck(const KernelState& kernel, size_t index)
      : kernel_(kernel), parameter_(kernel.parameters[index]), index_(index) {}

  static void count(const KernelState& kernel, size_t given);

  /// For an operation that has to know all the memory that a kernel reaches.
  static void no_addresses(const KernelState& kernel,
                           std::string_view operation, std::string_view reason);

  /// Refuses a kernel that holds addresses which its device cannot follow.
  static void reachable(const KernelState& kernel, std::string_view operation);

  void array(const ArrayState& array, bool as_it_is) const;
  void numbers(size_t count) const;
  void bytes(uint64_t size_bytes) const;
  [[noreturn]] void refuse_number(const Number& number, DType dtype) const;

 private:
  void dtype(DType given) const;
  void array_size(uint64_t size_bytes, bool as_it_is) const;
  void whole_elements(uint64_t size_bytes) const;
  void read_only() const;
  std::string message(const std::string& rest) const;

  const KernelState& kernel_;
  const Parameter& parameter_;
  size_t index_;
};

}  // namespace metalloid::detail
