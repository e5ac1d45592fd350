#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "base/shared_library.h"
#include "compiler/checked_binary.h"
#include "prelude/check/interface.h"

namespace __rt {
struct Lane;
struct Work;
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
  using Loop = void(const __rt::Work& work);

  explicit Program(const backend::Binary& binary);

  __rt::Hooks& hooks() const { return *hooks_; }
  const msl::EntryTraits& traits() const { return header_.traits; }

  /// Then thread() runs one thread as a fiber. Otherwise loop() runs groups.
  bool has_fibers() const { return msl::needs_fibers(header_.traits); }
  Thread* thread() const { return reinterpret_cast<Thread*>(entry_point_); }
  Loop* loop() const { return reinterpret_cast<Loop*>(entry_point_); }
  uint64_t stack_bytes() const { return header_.stack_bytes; }
  std::span<__rt::Variable> variables() const { return variables_; }

  /// Every site is lower.
  uint64_t site_count() const { return frames_.size(); }
  CallChain chain_at(Site site) const;

 private:
  SharedLibrary library_;
  __rt::Hooks* hooks_ = nullptr;
  void* entry_point_ = nullptr;
  msl::CheckedHeader header_;
  std::span<__rt::Variable> variables_;
  std::span<const __rt::Frame> frames_;
};

}  // namespace metalloid::check
