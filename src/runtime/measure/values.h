#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metalloid/kernel.h"

namespace metalloid::detail {

/// An array's elements on the host, in row-major order.
struct Values {
  explicit Values(const Array& array);

  uint64_t size() const { return bytes.size() / size_bytes(dtype); }

  DType dtype;
  std::vector<std::byte> bytes;
};

/// The pieces in which a kernel writes a buffer: scalars, or whole structs.
/// The fourth scalar of a three-component vector is padding, and no piece.
class Pieces {
 public:
  Pieces(const Parameter& parameter, const Array& array);

  uint64_t count() const { return count_; }
  uint64_t size_bytes() const { return size_bytes_; }
  uint64_t offset_bytes(uint64_t piece) const {
    return (is_padded_ ? piece + piece / 3 : piece) * size_bytes_;
  }
  bool is_padding(uint64_t offset_bytes) const {
    return is_padded_ && offset_bytes / size_bytes_ % 4 == 3;
  }

 private:
  uint64_t size_bytes_;
  bool is_padded_ = false;
  uint64_t count_;
};

/// Nothing if they agree; else how many elements differ, and the first. They
/// have as many elements. With no tolerance, their bits must be the same.
std::optional<std::string> difference(
    const Values& actual, const Values& expected, const Pieces& pieces,
    const std::optional<ResultTolerance>& tolerance);

/// Throws an ArgumentError for one that is negative or not finite.
void check_tolerance(const ResultTolerance& tolerance,
                     std::string_view operation);

}  // namespace metalloid::detail
