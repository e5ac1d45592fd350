#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "check/interface.h"

namespace metalloid::check {

/// One thread's own variables that were declared with no value, and the extents
/// of its arrays.
class Privates {
 public:
  struct Variable {
    uintptr_t start;
    __rt::Variable declared;

    /// Where its bytes' marks start.
    size_t marks;
    uint64_t unwritten_bytes;
  };

  void clear() {
    variables_.clear();
    is_unwritten_.clear();
    arrays_.clear();
  }
  bool is_empty() const { return variables_.empty(); }

  void declare(void* address, const __rt::Variable& variable);
  void write(uintptr_t address, uint64_t size);

  /// The variable, if nothing has written any of these bytes of it.
  const Variable* find_unwritten(const void* address, uint64_t size) const;

  /// Arrays end in the opposite order to that in which they begin.
  void begin_array(uintptr_t start, uint64_t size) {
    arrays_.emplace_back(start, size);
  }
  void end_array() { arrays_.pop_back(); }

  /// Whether `pointer` is in an array, and `element` is past its end.
  bool overruns(uintptr_t pointer, uintptr_t element) const;

 private:
  std::vector<Variable> variables_;
  std::vector<char> is_unwritten_;
  std::vector<std::pair<uintptr_t, uint64_t>> arrays_;
};

}  // namespace metalloid::check
