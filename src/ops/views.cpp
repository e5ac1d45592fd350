#include "ops/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "metalloid/error.h"
#include "ops/kernels.h"

namespace metalloid::ops {
namespace {

uintptr_t address_of(const Array& array) {
  return reinterpret_cast<uintptr_t>(array.data());
}

/// True unless each axis steps over all that the finer ones span.
bool may_repeat_elements(const Array& array) {
  std::vector<std::pair<uint64_t, uint64_t>> steps;
  for (size_t axis = 0; axis < array.shape().size(); ++axis) {
    if (array.shape()[axis] > 1) {
      steps.emplace_back(std::abs(array.strides()[axis]), array.shape()[axis]);
    }
  }
  std::ranges::sort(steps);
  uint64_t spanned = 0;
  for (const auto& [stride, length] : steps) {
    if (stride <= spanned) {
      return array.size() != 0;
    }
    spanned += stride * (length - 1);
  }
  return false;
}

Array result_for(const Call& call, std::string_view name,
                 const std::optional<Array>& given,
                 const Output::Needs& needs) {
  const auto& allocate = call.options().allocate;
  if (!given && !allocate) {
    return call.device().empty(needs.shape, needs.dtype);
  }
  Array result = given ? *given : allocate(needs.shape, needs.dtype);
  call.require(name, result, needs.shape, needs.dtype);
  if (!result.is_writable()) {
    throw ArgumentError(call.message(
        fmt::format("{} is read-only. Give a writable array.", name)));
  }
  if (!result.is_contiguous() && may_repeat_elements(result)) {
    throw ArgumentError(call.message(
        fmt::format("The strides of {} let its elements share memory. Give an "
                    "array with a place for each.",
                    name)));
  }
  return result;
}

}  // namespace

Span span_of(const Array& view) {
  if (view.is_contiguous() || view.size() == 0) {
    return {view.view({view.size()}, {1})};
  }
  int64_t before = 0;
  int64_t after = 0;
  for (size_t axis = 0; axis < view.shape().size(); ++axis) {
    const int64_t reach =
        view.strides()[axis] * static_cast<int64_t>(view.shape()[axis] - 1);
    (reach < 0 ? before : after) += std::abs(reach);
  }
  return {view.view({before + after + 1}, {1}, -before), before};
}

bool overlap(const Array& first, const Array& second) {
  const Array a = first.is_contiguous() ? first : span_of(first).memory;
  const Array b = second.is_contiguous() ? second : span_of(second).memory;
  return std::max(address_of(a), address_of(b)) <
         std::min(address_of(a) + a.size_bytes(),
                  address_of(b) + b.size_bytes());
}

uint64_t aligned_elements(const Array& array, uint64_t limit) {
  const uint64_t element_bytes = size_bytes(array.dtype());
  while (limit > 1 &&
         address_of(array) % std::min(limit * element_bytes, pack_bytes) != 0) {
    limit /= 2;
  }
  return limit;
}

Shape without_axis(Shape shape, size_t axis) {
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  return shape;
}

Array with_axis_last(const Array& array, size_t axis) {
  if (axis + 1 == array.shape().size()) {
    return array;
  }
  Shape shape = array.shape();
  Strides strides = array.strides();
  const auto at = static_cast<ptrdiff_t>(axis);
  std::rotate(shape.begin() + at, shape.begin() + at + 1, shape.end());
  std::rotate(strides.begin() + at, strides.begin() + at + 1, strides.end());
  return array.view(std::move(shape), std::move(strides));
}

void copy_view(const Call& call, const Array& from, const Array& to) {
  if (from.size() == 0) {
    return;
  }
  // Never empty, since a buffer must not be.
  Numbers axes = {1, 0, 0};
  for (size_t axis = from.shape().size(); axis-- > 0;) {
    if (from.shape()[axis] > 1) {
      axes.insert(axes.end(), {from.shape()[axis], from.strides()[axis],
                               to.strides()[axis]});
    }
  }
  if (axes.size() > 3) {
    axes.erase(axes.begin(), axes.begin() + 3);
  }
  const Span source = span_of(from);
  const Span target = span_of(to);
  const Kernel kernel = kernel_for(
      call.device(), "copy.metal", "copy_view",
      Macros().set("ELEMENT", from.dtype()).set("RESULT", to.dtype()));
  kernel.launch(kernel.plan(Threads{from.size()}),
                {source.memory, target.memory, axes, axes.size() / 3,
                 source.origin, target.origin},
                call.stream());
}

Array contiguous(const Call& call, const Array& array) {
  if (array.is_contiguous()) {
    return array;
  }
  Array copy = call.scratch(array.shape(), array.dtype());
  copy_view(call, array, copy);
  return copy;
}

Output::Output(const Call& call, std::string_view name,
               const std::optional<Array>& given, const Needs& needs)
    : call_(call),
      result_(result_for(call, name, given, needs)),
      view_(needs.row_axis ? with_axis_last(result_, *needs.row_axis)
                           : result_),
      needs_copy_(!view_.is_contiguous()) {}

void Output::keep_off(const std::optional<Array>& input, bool in_step) {
  if (input && !(in_step && input->data() == view_.data())) {
    needs_copy_ = needs_copy_ || overlap(*input, view_);
  }
}

Array Output::target() {
  if (needs_copy_ && !copy_) {
    copy_ = call_.scratch(view_.shape(), view_.dtype());
  }
  return copy_.value_or(view_);
}

Array Output::finish() const {
  if (copy_) {
    copy_view(call_, *copy_, view_);
  }
  return result_;
}

}  // namespace metalloid::ops
