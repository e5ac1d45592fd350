#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "base/shared_library.h"
#include "check/instrument.h"

namespace __rt {
struct Hooks;
struct Place;
}  // namespace __rt

namespace metalloid::check {

/// A return address in a program, as an offset from its start. 0 is unknown.
using Site = uint32_t;

struct SourceLine {
  std::string file;
  uint32_t line = 0;

  friend auto operator<=>(const SourceLine&, const SourceLine&) = default;
};

/// A line and those that call it, innermost first.
using CallChain = std::vector<SourceLine>;

/// What check::Compiler made, loaded. Only a child process runs it, so any
/// number of checks can share one.
class Program {
 public:
  using Thread = void(void* const* arguments, const __rt::Place& place);

  explicit Program(backend::Binary binary);

  __rt::Hooks& hooks() const { return *hooks_; }
  Thread* thread() const { return thread_; }
  uint64_t stack_bytes() const;
  Rewriting rewriting() const { return Rewriting{binary_.back()}; }
  bool is_by_clang() const { return binary_[binary_.size() - 2] != 0; }

  /// Its code and data lie within these addresses.
  uintptr_t start() const { return start_; }
  uint64_t size_bytes() const { return binary_.size() + (uint64_t{64} << 10); }

  /// Empty where the system has no `addr2line` that can read the program.
  std::map<Site, CallChain> locate(const std::set<Site>& sites) const;

 private:
  backend::Binary binary_;
  SharedLibrary library_;
  __rt::Hooks* hooks_;
  Thread* thread_;
  uintptr_t start_ = 0;
};

}  // namespace metalloid::check
