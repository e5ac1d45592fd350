#pragma once

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>

namespace metalloid::backend::cpu {

class Watchdog;

/// Has its thread signalled when one turn of work lasts over 25 ms, and then
/// again and again until the turn ends. A program whose turns are all shorter
/// never sees the signal, or has its handler installed.
class Watch {
 public:
  /// Programs ignore this one by default, and debuggers pass it on in silence.
  static constexpr int signal = SIGURG;

  /// Gets the thread's `ucontext_t`, and need not return. False if the signal
  /// is not for it, which passes it to the program's own handler.
  using Handler = bool (*)(void* context);

  /// All watches have the same handler.
  explicit Watch(Handler handler) : handler_(handler) {}
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  void begin_turn();
  void end_turn() {
    turn_.store((turn_.load(std::memory_order_relaxed) + 1) & ~uint64_t{1},
                std::memory_order_relaxed);
  }

 private:
  friend class Watchdog;

  const Handler handler_;
  Watchdog* watchdog_ = nullptr;
  pthread_t thread_{};

  /// Odd during a turn.
  std::atomic<uint64_t> turn_ = 0;

  /// The watchdog's own.
  uint64_t seen_turn_ = 0;
  std::chrono::steady_clock::time_point seen_at_;
};

}  // namespace metalloid::backend::cpu
