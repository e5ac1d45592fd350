#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "base/shared_library.h"
#include "prelude/check/interface.h"

namespace __rt {
struct Lane;
}  // namespace __rt

namespace metalloid::check {

using __rt::Site;

struct SourceLine {
  std::string file;
  uint32_t line = 0;

  friend auto operator<=>(const SourceLine&, const SourceLine&) = default;
};

/// A line of the user's and those that call it, innermost first.
using CallChain = std::vector<SourceLine>;

/// What check::Compiler made, loaded. Only a child process runs it, so any
/// number of checks can share one.
class Program {
 public:
  using Thread = void(__rt::Lane* lane);

  explicit Program(const backend::Binary& binary);

  __rt::Hooks& hooks() const { return *hooks_; }
  Thread* thread() const { return thread_; }
  uint64_t stack_bytes() const { return stack_bytes_; }
  std::span<__rt::Variable> threadgroup_variables() const { return variables_; }

  /// Every site is lower.
  uint64_t site_count() const { return frames_.size(); }
  CallChain chain_at(Site site) const;

 private:
  SharedLibrary library_;
  __rt::Hooks* hooks_ = nullptr;
  Thread* thread_ = nullptr;
  uint64_t stack_bytes_ = 0;
  std::span<__rt::Variable> variables_;
  std::span<const __rt::Frame> frames_;
};

}  // namespace metalloid::check
