#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace metalloid {

/// The base of every error. A message gives the operation in brackets, the
/// cause and the remedy.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  /// An error about a limit. A value past 2^64 - 1 is given as that number.
  Error(const std::string& message, uint64_t value, uint64_t limit)
      : std::runtime_error(message), value_(value), limit_(limit) {}

  std::optional<uint64_t> value() const { return value_; }
  std::optional<uint64_t> limit() const { return limit_; }

 private:
  std::optional<uint64_t> value_;
  std::optional<uint64_t> limit_;
};

/// The source is wrong, or uses something that cannot be translated faithfully.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// An argument does not fit the function or kernel that it was given to.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// The grid, group size or threadgroup memory cannot be run as asked.
class LaunchError : public Error {
 public:
  using Error::Error;
};

/// A device, its driver or its compiler is missing, out of memory or failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The checker found a fault in a kernel.
class CheckError : public Error {
 public:
  using Error::Error;
};

}  // namespace metalloid
