#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "metalloid/detail/once.h"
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

/// Differs whenever kernel_for() would give the devices different kernels.
std::string identity_of(const Device& device);

/// The kernel that `form.kernel(device, operation)` gave when first asked. It
/// is quicker to find than by its macros, which a small call would notice.
template <class Form>
const Kernel& kernel_for(const Device& device, std::string_view operation,
                         const Form& form) {
  static_assert(std::has_unique_object_representations_v<Form>);
  std::string key = identity_of(device);
  key.append(operation).append(reinterpret_cast<const char*>(&form),
                               sizeof(form));
  return detail::once_per_process(
      std::move(key), [&] { return form.kernel(device, operation); });
}

}  // namespace metalloid::ops
