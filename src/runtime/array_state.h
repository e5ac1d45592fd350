#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "metalloid/argument.h"
#include "runtime/state.h"

namespace metalloid::detail {

/// Addresses from `begin` up to `end`.
struct Extent {
  uintptr_t begin;
  uintptr_t end;

  uint64_t size_bytes() const { return end - begin; }
  bool overlaps(const Extent& other) const {
    return begin < other.end && other.begin < end;
  }
};

struct ArrayState {
  std::shared_ptr<DeviceState> device;
  std::shared_ptr<void> owner;
  std::byte* data = nullptr;
  Shape shape;
  Strides strides;
  DType dtype = DType::uint8;
  bool is_writable = true;

  /// A __rt::TexelFormat in the view that a Texture makes, and else 0.
  uint32_t pixel_format = 0;

  /// What any view of this memory must stay within.
  Extent memory{};

  /// These follow from the above; lay_out() sets them.
  Extent reach{};
  uint64_t size = 0;
  uint64_t size_bytes = 0;
  bool is_contiguous = true;
};

/// Fills in row-major strides if there are none, and what follows from shape
/// and strides. Overflow is an ArgumentError of this operation.
void lay_out(ArrayState& array, std::string_view operation);

/// A new contiguous array: from the queue's scratch memory, if one is given.
Array allocate_array(std::shared_ptr<DeviceState> device, Shape shape,
                     DType dtype, backend::Queue* queue);

inline const ArrayState& state_of(const Array& array) {
  return *Access::state(array);
}

inline Array array_of(ArrayState state) {
  return Access::handle<Array>(
      std::make_shared<const ArrayState>(std::move(state)));
}

/// The array of an argument, strided or not; null for a host value.
inline const Array* array_in(const Argument& argument) {
  const auto* view = std::get_if<Strided>(&argument.value);
  return view != nullptr ? &view->array : std::get_if<Array>(&argument.value);
}

/// These throw an ArgumentError of this operation.
void require_contiguous(const ArrayState& array, std::string_view operation);
void require_writable(const ArrayState& array, std::string_view operation);

/// "(3, -1)".
std::string describe_strides(const Strides& strides);

}  // namespace metalloid::detail
