#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ops/call.h"

namespace metalloid::ops {

/// The memory that a view spans, as one axis, and where in it the view starts.
struct Span {
  Array memory;
  int64_t origin = 0;
};

Span span_of(const Array& view);

/// The most elements, up to `limit`, that the array's address is aligned to.
uint64_t aligned_elements(const Array& array, uint64_t limit);

Shape without_axis(Shape shape, size_t axis);
Array with_axis_last(const Array& array, size_t axis);

/// Queues a copy between views of one shape, which converts the elements.
void copy_view(const Call& call, const Array& from, const Array& to);

/// The array itself if it is contiguous, and otherwise a copy.
Array contiguous(const Call& call, const Array& array);

/// A result of an operation, and the contiguous array that kernels write for
/// it. That is the result itself, unless its strides or an overlap forbid it.
class Output {
 public:
  struct Needs {
    Shape shape;
    DType dtype = DType::float32;

    /// The result's axis that is the target's last.
    std::optional<size_t> row_axis;
  };

  /// `given` is checked, or else the result is allocated.
  Output(const Call& call, std::string_view name,
         const std::optional<Array>& given, const Needs& needs);

  /// Call these before target(), for each array that kernels read. One that is
  /// read `in_step` has each element read by the thread that then writes it.
  void keep_off(const std::optional<Array>& input, bool in_step = false);

  const Array& result() const { return result_; }
  Array target();

  /// Queues the copy from the target, if there is one to make.
  Array finish() const;

 private:
  const Call& call_;
  Array result_;
  Array view_;
  bool needs_copy_;
  std::optional<Array> copy_;
};

bool overlap(const Array& first, const Array& second);

}  // namespace metalloid::ops
