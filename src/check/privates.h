#pragma once

#include <cstdint>
#include <vector>

#include "check/interface.h"

namespace metalloid::check {

/// One thread's own variables that were declared with no value.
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
  }
  bool is_empty() const { return variables_.empty(); }

  void declare(void* address, const __rt::Variable& variable);
  void write(uintptr_t address, uint64_t size);

  /// The variable, if nothing has written any of these bytes of it.
  const Variable* find_unwritten(const void* address, uint64_t size) const;

 private:
  std::vector<Variable> variables_;
  std::vector<char> is_unwritten_;
};

}  // namespace metalloid::check
