// The type that the compiler makes of a list in braces. NVRTC has its own.
#pragma once

namespace std {

template <class T>
class initializer_list {
 public:
  __attribute__((always_inline)) constexpr const T* begin() const {
    return first_;
  }
  __attribute__((always_inline)) constexpr __SIZE_TYPE__ size() const {
    return size_;
  }

 private:
  const T* first_;
  __SIZE_TYPE__ size_;
};

}  // namespace std
