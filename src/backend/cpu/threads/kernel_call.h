#pragma once

#include <cstdint>

#include "backend/cpu/threads/code_range.h"

namespace metalloid::backend::cpu {

/// Why a kernel has paused.
enum class Pause : uint8_t {
  /// It has run for some time.
  is_due,

  /// Its group can go on only by spinning.
  spins,

  /// The same, and no thread of the group saw anything new in its last turn.
  is_idle,
};

/// While one lives, it hears of each pause of a kernel that this thread calls.
class Supervisor {
 public:
  /// A kernel that is not `watched` pauses only to spin.
  explicit Supervisor(bool is_watched);
  virtual ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Runs on the stack of call_kernel(). An exception abandons the kernel, and
  /// passes on to the caller.
  virtual void on_pause(Pause pause) = 0;

  /// Whether this thread is inside on_pause(). It cannot then run a kernel,
  /// since its stacks and its threadgroup memory are in use.
  static bool has_paused_kernel();

  const bool is_watched;

 private:
  Supervisor* outer_;
};

void call_kernel(const CodeRange& code, void (*enter)(const void*),
                 const void* argument);

/// Calls `enter`, which runs the `code`, on a stack of 8 MB. A signal pauses
/// the code wherever it is, so that it need not poll. Nothing that `enter`
/// holds meanwhile may have a destructor, since its frames may be abandoned.
template <class Enter>
void call_kernel(const CodeRange& code, const Enter& enter) {
  call_kernel(
      code, [](const void* each) { (*static_cast<const Enter*>(each))(); },
      &enter);
}

/// For what call_kernel() runs: lets the supervisor have a turn.
void pause_kernel(Pause pause);

}  // namespace metalloid::backend::cpu
