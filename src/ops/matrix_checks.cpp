#include "ops/matrix_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "metalloid/error.h"

namespace metalloid::ops {

void require_alike(const Call& call, std::string_view first_name,
                   const Array& first, std::string_view name,
                   const Array& array) {
  call.require_device(name, array);
  if (array.dtype() != first.dtype()) {
    throw ArgumentError(call.message(fmt::format(
        "{} is an array of {}, but {} is of {}. Convert them to one type.",
        first_name, name_of(first.dtype()), name, name_of(array.dtype()))));
  }
}

void require_room(const Call& call, const Shape& shape, DType dtype) {
  uint64_t bytes = size_bytes(dtype);
  for (const uint64_t length : shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes)) {
      bytes = Limits::none;
    }
  }
  const Device& device = call.device();
  const uint64_t limit =
      std::min(device.info().memory_bytes, device.limits().max_buffer_bytes);
  if (bytes > limit && !call.options().out) {
    throw DeviceError(
        call.message(fmt::format(
            "The result, {} of shape {}, needs {}{} bytes, but {} has room for "
            "{}. Work in smaller pieces.",
            name_of(dtype), to_string(shape),
            bytes == Limits::none ? "over " : "", bytes, device.name(), limit)),
        bytes, limit);
  }
}

}  // namespace metalloid::ops
