#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "prelude/check/interface.h"

namespace metalloid::check {

/// One thread's own variables: those that were declared with no value, and
/// those that pointers of unknown origin may reach.
class Privates {
 public:
  struct Variable {
    uintptr_t start;
    const __rt::Variable* declared;

    /// Where its bytes' marks start.
    size_t marks;
    uint64_t unwritten_bytes;
  };

  void clear() {
    variables_.clear();
    is_unwritten_.clear();
    exposed_.clear();
  }
  bool has_unwritten() const { return !variables_.empty(); }

  void declare(void* address, const __rt::Variable& variable);
  void write(const void* address, uint64_t size);

  /// The variable, if nothing has written any of these bytes of it. A read that
  /// is no use never counts for a struct of the user's, and counts for a class
  /// of the library only if all of that is unwritten.
  const Variable* find_unwritten(const void* address, uint64_t size,
                                 bool is_use) const;

  void expose(uintptr_t start, uint64_t size);

  /// Whether these bytes are all in one exposed variable.
  bool is_exposed(uintptr_t address, uint64_t size) const;
  bool is_near_exposed(uintptr_t address) const;

 private:
  std::vector<Variable> variables_;
  std::vector<char> is_unwritten_;
  std::vector<std::pair<uintptr_t, uint64_t>> exposed_;
};

}  // namespace metalloid::check
