#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "metalloid/device.h"

namespace metalloid::ops {

/// The macros that specialise a file of kernels/.
class Macros {
 public:
  Macros& set(std::string_view name, std::string_view value);
  Macros& set(std::string_view name, uint64_t value);
  Macros& set(std::string_view name, DType dtype);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Compiled once in a process, for each device and set of limits.
Kernel kernel_for(const Device& device, std::string_view file,
                  std::string_view name, const Macros& macros);

}  // namespace metalloid::ops
