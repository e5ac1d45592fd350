#pragma once

#include <functional>

namespace metalloid {

/// While one lives, this thread calls `poll` about twenty times a second during
/// a compile or a long CPU launch. If `poll` throws, the work stops and the
/// exception passes on to the caller. A launch stops wherever it is, even in an
/// endless loop, with its outputs partly written.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> poll);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  /// Calls this thread's innermost `poll`, if there is one.
  static void poll();

 private:
  std::function<void()> poll_;
  InterruptScope* outer_;
};

}  // namespace metalloid
