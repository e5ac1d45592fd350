#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "metalloid/dtype.h"
#include "metalloid/grid.h"

namespace metalloid {

class Device;

namespace detail {
struct ArrayState;
struct Access;
}  // namespace detail

/// The length of each axis, outermost first.
struct Shape : std::vector<uint64_t> {
  Shape() = default;
  Shape(std::initializer_list<Count> lengths) {
    reserve(lengths.size());
    for (const Count length : lengths) {
      push_back(length.value);
    }
  }
  Shape(std::vector<uint64_t> lengths) : vector(std::move(lengths)) {}
};

/// The step along each axis, in elements. A step may be zero or negative.
using Strides = std::vector<int64_t>;

/// "(2, 3)".
std::string to_string(const Shape& shape);

/// A view of memory on a device. Copies are cheap and share that memory.
class Array {
 public:
  Device device() const;
  DType dtype() const;
  const Shape& shape() const;
  const Strides& strides() const;

  /// The number of elements.
  uint64_t size() const;
  uint64_t size_bytes() const;
  bool is_contiguous() const;
  bool is_writable() const;

  /// The first element's address, on the array's own device.
  void* data() const;

  /// The same elements in another shape. The array must be contiguous.
  Array reshape(Shape shape) const;

  /// Another view of this memory, starting `offset` elements from the first.
  /// A view that reaches outside the memory is an ArgumentError.
  Array view(Shape shape, Strides strides, int64_t offset = 0) const;

  /// The same bytes as another type, on one axis. The array must be contiguous.
  Array reinterpret(DType dtype) const;
  Array read_only() const;

  /// These wait for the device's default stream, then copy in row-major order.
  /// The host side must be size_bytes() long.
  void read(std::span<std::byte> destination) const;
  void write(std::span<const std::byte> source) const;

  /// The elements, of which T must have the size.
  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> values(size());
    read(std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  friend struct detail::Access;
  explicit Array(std::shared_ptr<const detail::ArrayState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::ArrayState> state_;
};

}  // namespace metalloid
