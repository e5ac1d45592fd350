#include "metalloid/array.h"

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "runtime/array_state.h"

namespace metalloid {

using detail::ArrayState;

Device Array::device() const {
  return detail::Access::handle<Device>(state_->device);
}

DType Array::dtype() const { return state_->dtype; }
const Shape& Array::shape() const { return state_->shape; }
const Strides& Array::strides() const { return state_->strides; }
uint64_t Array::size() const { return state_->size; }
uint64_t Array::size_bytes() const { return state_->size_bytes; }
bool Array::is_contiguous() const { return state_->is_contiguous; }
bool Array::is_writable() const { return state_->is_writable; }
void* Array::data() const { return state_->data; }

Array Array::reshape(Shape shape) const {
  detail::require_contiguous(*state_, "reshape");
  ArrayState result = *state_;
  result.shape = std::move(shape);
  result.strides.clear();
  detail::lay_out(result, "reshape");
  if (result.size != size()) {
    throw ArgumentError(
        formatted("[reshape] Shape {} has {}, but the array has {}. Give a "
                  "shape of the same size.",
                  to_string(result.shape), count_of(result.size, "element"),
                  with_commas(size())),
        result.size, size());
  }
  return detail::array_of(std::move(result));
}

Array Array::view(Shape shape, Strides strides, int64_t offset) const {
  const detail::Extent& memory = state_->memory;
  const auto element_bytes =
      static_cast<int64_t>(metalloid::size_bytes(dtype()));
  const auto shift = checked_multiply(offset, element_bytes);
  const uintptr_t first = reinterpret_cast<uintptr_t>(state_->data) +
                          static_cast<uintptr_t>(shift.value_or(0));
  ArrayState result = *state_;
  result.shape = std::move(shape);
  result.strides = std::move(strides);
  bool is_inside = shift && first >= memory.begin && first <= memory.end;
  if (is_inside) {
    result.data += *shift;
    detail::lay_out(result, "view");
    is_inside =
        result.reach.begin >= memory.begin && result.reach.end <= memory.end;
  }
  if (!is_inside) {
    throw ArgumentError(formatted(
        "[view] Shape {} with strides {} at offset {} reaches outside the "
        "memory's {}. Check the strides and offset, which count elements.",
        to_string(result.shape), detail::describe_strides(result.strides),
        offset, count_of(memory.size_bytes(), "byte")));
  }
  return detail::array_of(std::move(result));
}

Array Array::reinterpret(DType dtype) const {
  detail::require_contiguous(*state_, "reinterpret");
  const uint64_t element_bytes = metalloid::size_bytes(dtype);
  if (size_bytes() % element_bytes != 0) {
    throw ArgumentError(formatted(
        "[reinterpret] The array's {} are no whole number of {} elements of {} "
        "bytes. Take a view that is.",
        count_of(size_bytes(), "byte"), name_of(dtype), element_bytes));
  }
  ArrayState result = *state_;
  result.dtype = dtype;
  result.shape = {size_bytes() / element_bytes};
  result.strides.clear();
  detail::lay_out(result, "reinterpret");
  return detail::array_of(std::move(result));
}

Array Array::read_only() const {
  ArrayState result = *state_;
  result.is_writable = false;
  return detail::array_of(std::move(result));
}

}  // namespace metalloid
