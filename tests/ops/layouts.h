#pragma once

#include <cmath>
#include <vector>

#include "support/data.h"

namespace metalloid::test {

/// Random values in [-1, 1), with NaN before and after them in memory.
inline Array random_array(const Device& device, const Shape& shape, DType dtype,
                          uint64_t seed) {
  constexpr size_t margin = 16;
  uint64_t size = 1;
  for (const uint64_t length : shape) {
    size *= length;
  }
  std::vector<double> values = Random(seed).reals(size, dtype);
  values.insert(values.begin(), margin, std::nan(""));
  values.insert(values.end(), margin, std::nan(""));
  return upload_as(device, values, dtype)
      .view({size}, {1}, margin)
      .reshape(shape);
}

inline Array with_axes_swapped(const Array& array, size_t first,
                               size_t second) {
  Shape shape = array.shape();
  Strides strides = array.strides();
  std::swap(shape[first], shape[second]);
  std::swap(strides[first], strides[second]);
  return array.view(shape, strides);
}

/// Every second element of an axis, from the last back.
inline Array backwards_by_twos(const Array& array, size_t axis) {
  Shape shape = array.shape();
  Strides strides = array.strides();
  const int64_t last = strides[axis] * static_cast<int64_t>(shape[axis] - 1);
  shape[axis] /= 2;
  strides[axis] *= -2;
  return array.view(shape, strides, last);
}

}  // namespace metalloid::test
