#include "runtime/array_state.h"

#include <algorithm>
#include <limits>

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"

namespace metalloid {
namespace {

constexpr uint64_t max_bytes = std::numeric_limits<int64_t>::max();

// An empty array still has an address that a kernel can be given.
constexpr uint64_t min_allocation_bytes = 16;

template <class Values>
std::string as_tuple(const Values& values) {
  std::string text;
  for (const auto value : values) {
    text += formatted("{}{}", text.empty() ? "" : ", ", value);
  }
  return formatted("({}{})", text, values.size() == 1 ? "," : "");
}

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size());
  uint64_t step = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = static_cast<int64_t>(std::min(step, max_bytes));
    step = saturating_multiply(step, std::max<uint64_t>(shape[axis], 1));
  }
  return strides;
}

bool is_row_major(const Shape& shape, const Strides& strides) {
  uint64_t step = 1;
  for (size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != static_cast<int64_t>(step)) {
      return false;
    }
  }
  return true;
}

detail::Extent reach_of(const detail::ArrayState& array,
                        std::string_view operation) {
  const uint64_t element_bytes = size_bytes(array.dtype);
  uint64_t below = 0;
  uint64_t above = element_bytes;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    const int64_t stride = array.strides[axis];
    const auto bits = static_cast<uint64_t>(stride);
    const uint64_t steps =
        saturating_multiply(array.shape[axis] - 1, stride < 0 ? -bits : bits);
    uint64_t& side = stride < 0 ? below : above;
    side = saturating_add(side, saturating_multiply(steps, element_bytes));
  }
  const auto first = reinterpret_cast<uintptr_t>(array.data);
  if (below > first || saturating_add(below, above) > max_bytes ||
      !checked_add<uint64_t>(first, above)) {
    throw ArgumentError(formatted(
        "[{}] Shape {} with strides {} reaches outside the address space. "
        "Check the strides, which count elements.",
        operation, to_string(array.shape), as_tuple(array.strides)));
  }
  return {first - below, first + above};
}

}  // namespace

std::string to_string(const Shape& shape) { return as_tuple(shape); }

namespace detail {

std::string describe_strides(const Strides& strides) {
  return as_tuple(strides);
}

void lay_out(ArrayState& array, std::string_view operation) {
  array.size = 1;
  for (const uint64_t length : array.shape) {
    array.size = saturating_multiply(array.size, length);
  }
  array.size_bytes = saturating_multiply(array.size, size_bytes(array.dtype));
  if (array.size_bytes > max_bytes) {
    throw ArgumentError(
        formatted("[{}] A {} array of shape {} has more than 2^63 - 1 bytes. "
                  "Use a smaller shape.",
                  operation, name_of(array.dtype), to_string(array.shape)),
        array.size_bytes, max_bytes);
  }
  if (array.strides.empty()) {
    array.strides = row_major_strides(array.shape);
  }
  if (array.strides.size() != array.shape.size()) {
    throw ArgumentError(
        formatted("[{}] The strides {} do not match the shape {}. Give one for "
                  "each axis.",
                  operation, as_tuple(array.strides), to_string(array.shape)));
  }
  const auto first = reinterpret_cast<uintptr_t>(array.data);
  const bool is_empty = array.size == 0;
  array.reach = is_empty ? Extent{first, first} : reach_of(array, operation);
  array.is_contiguous = is_empty || is_row_major(array.shape, array.strides);
}

Array allocate_array(std::shared_ptr<DeviceState> device, Shape shape,
                     DType dtype, backend::Queue* queue) {
  ArrayState array = {
      .device = std::move(device), .shape = std::move(shape), .dtype = dtype};
  lay_out(array, "allocate");
  const Limits& limits = array.device->limits;
  if (array.size_bytes > limits.max_buffer_bytes) {
    throw DeviceError(
        formatted("[allocate] A {} array of shape {} needs {}, but the limit "
                  "of {} is {}. The device and its arrays are still usable. "
                  "Work in smaller pieces.",
                  name_of(dtype), to_string(array.shape),
                  count_of(array.size_bytes, "byte"), limits.origin,
                  with_commas(limits.max_buffer_bytes)),
        array.size_bytes, limits.max_buffer_bytes);
  }
  const uint64_t bytes = std::max(array.size_bytes, min_allocation_bytes);
  array.owner = queue != nullptr ? queue->scratch(bytes)
                                 : array.device->backend.allocate(bytes);
  array.data = static_cast<std::byte*>(array.owner.get());
  const auto first = reinterpret_cast<uintptr_t>(array.data);
  array.reach = {first, first + array.size_bytes};
  array.memory = array.reach;
  return array_of(std::move(array));
}

void require_contiguous(const ArrayState& array, std::string_view operation) {
  if (!array.is_contiguous) {
    throw ArgumentError(formatted(
        "[{}] The array of shape {} has strides {}, so it is not contiguous. "
        "Copy it into one that is.",
        operation, to_string(array.shape), as_tuple(array.strides)));
  }
}

void require_writable(const ArrayState& array, std::string_view operation) {
  if (!array.is_writable) {
    throw ArgumentError(formatted(
        "[{}] The array is read-only. Give a writable one.", operation));
  }
}

}  // namespace detail
}  // namespace metalloid
