#pragma once

#include <array>
#include <functional>
#include <string>

#include "arrays/array_import.h"

namespace metalloid::python {

/// A call of an operation that makes one new tensor from tensors on a CUDA
/// device. If an earlier call just like it took a single launch, only that
/// launch is made again.
class TensorCall {
 public:
  /// `setting` stands for all but the tensors, among which may be None.
  TensorCall(std::string_view name, uint64_t setting, const nb::args& tensors);

  /// The result, or null if the call has to be made in full.
  nb::object repeat() const;

  /// Makes it in full: `work` gives the inputs, in order, and then the result.
  void make(const std::function<std::vector<Array>()>& work) const;

 private:
  static constexpr size_t max_tensors = 3;

  bool add(nb::handle tensor);

  nb::handle first_;

  /// Empty if no such call can be repeated.
  std::string key_;
  std::array<void*, max_tensors + 1> addresses_{};
  size_t count_ = 0;
};

}  // namespace metalloid::python
