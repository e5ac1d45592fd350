#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

namespace metalloid {

/// A fixed number of uninitialised values, on the heap only past `capacity`.
template <class T, size_t capacity>
  requires std::is_trivial_v<T>
class SmallBuffer {
 public:
  explicit SmallBuffer(size_t size) : size_(size) {
    if (size > capacity) {
      large_.resize(size);
    }
    data_ = size > capacity ? large_.data() : small_.data();
  }
  SmallBuffer(const SmallBuffer&) = delete;
  SmallBuffer& operator=(const SmallBuffer&) = delete;

  T& operator[](size_t index) { return data_[index]; }
  T* data() { return data_; }
  std::span<const T> span() const { return {data_, size_}; }

 private:
  std::array<T, capacity> small_;
  std::vector<T> large_;
  T* data_;
  size_t size_;
};

}  // namespace metalloid
