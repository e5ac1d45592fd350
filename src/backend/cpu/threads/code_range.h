#pragma once

#include <cstdint>

namespace metalloid::backend::cpu {

/// The machine code of one kernel's library.
class CodeRange {
 public:
  CodeRange() = default;

  /// Of the loaded library that has this function.
  explicit CodeRange(const void* function);

  /// Whether a signal's `ucontext_t` shows this code running, or copying or
  /// filling memory through the C library. Its thread then holds no lock.
  bool was_interrupted(const void* context) const;

 private:
  bool contains(uintptr_t address) const { return address - begin_ < size_; }

  uintptr_t begin_ = 0;
  uintptr_t size_ = 0;
};

}  // namespace metalloid::backend::cpu
