#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "metalloid/detail/check_scope.h"
#include "metalloid/ops.h"

namespace metalloid::ops {

/// The widest access of a thread.
inline constexpr uint64_t pack_bytes = 16;

constexpr uint64_t divide_rounding_up(uint64_t value, uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// One call of an operation: where it runs, and the checks of its arguments.
class Call {
 public:
  /// `first` decides the device, and must be of a floating type.
  Call(std::string_view name, std::string_view first_name, const Array& first,
       const Options& options);

  const Options& options() const { return options_; }
  const Device& device() const { return device_; }
  const Stream& stream() const { return stream_; }

  /// Fitted to the device's limits.
  const Tuning& tuning() const { return tuning_; }

  /// About how many of the largest groups, or threads, keep the device busy.
  uint64_t busy_groups() const;
  uint64_t busy_threads() const { return busy_groups() * 1024; }

  /// The most groups that a cluster of a launch may have; 1 if there are none.
  uint64_t max_cluster_size() const;

  Array scratch(Shape shape, DType dtype) const;

  /// Stands for a buffer that a kernel does not use.
  Array nothing(DType dtype) const;

  /// An ArgumentError's message.
  std::string message(const std::string& cause_and_remedy) const;

  /// An axis of the first array, counted from 0.
  size_t axis(int given) const;

  void require_device(std::string_view name, const Array& array) const;
  void require_shape(std::string_view name, const Array& array,
                     const Shape& shape) const;
  void require(std::string_view name, const Array& array, const Shape& shape,
               DType dtype) const;

 private:
  std::string_view name_;
  std::string_view first_name_;
  Array first_;
  const Options& options_;
  Device device_;
  Stream stream_;
  Tuning tuning_;

  /// The kernels have 64-bit built-ins, which no user can do anything about.
  std::optional<detail::CheckScope> checks_;
};

}  // namespace metalloid::ops
