#include "backend/cpu/threads/watchdog.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

#include "backend/cpu/threads/background_thread.h"

namespace metalloid::backend::cpu {
namespace {

std::atomic<Watch::Handler> watch_handler = nullptr;
struct sigaction programs_action = {};

void on_watch_signal(int number, siginfo_t* details, void* context) {
  if (watch_handler.load()(context) || programs_action.sa_handler == SIG_DFL ||
      programs_action.sa_handler == SIG_IGN) {
    return;
  }
  if ((programs_action.sa_flags & SA_SIGINFO) != 0) {
    programs_action.sa_sigaction(number, details, context);
  } else {
    programs_action.sa_handler(number);
  }
}

/// A handler that came after ours stays, since it may pass signals on to ours.
void install_handler(Watch::Handler handler) {
  struct sigaction action = {};
  sigaction(Watch::signal, nullptr, &action);
  if (watch_handler.exchange(handler) != nullptr &&
      action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
    return;
  }
  programs_action = action;
  action.sa_sigaction = on_watch_signal;
  // It may be left for good, so it blocks nothing and takes no alternate stack.
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER;
  sigemptyset(&action.sa_mask);
  sigaction(Watch::signal, &action, nullptr);
}

}  // namespace

/// The thread that sends the signals. It sleeps while no turns are taken.
class Watchdog : public OnePerProcess<Watchdog> {
 public:
  void add(Watch& watch) {
    const std::lock_guard lock(mutex_);
    watches_.push_back(&watch);
  }

  void remove(Watch& watch) {
    const std::lock_guard lock(mutex_);
    std::erase(watches_, &watch);
  }

  void wake() {
    if (!is_awake_) {
      const std::lock_guard lock(mutex_);
      has_thread_ = has_thread_ || start_background_thread([this] { serve(); });
      is_awake_ = has_thread_;
      woken_.notify_one();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds patience{25'000};

  // A signal is of no use while the thread is outside the kernel's own code.
  static constexpr std::chrono::microseconds retry{250};

  // Waking it costs a launch some microseconds.
  static constexpr std::chrono::seconds sleeps_after{2};

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (Clock::time_point busy_at = Clock::now();;) {
      const Clock::time_point now = Clock::now();
      if (now - busy_at > sleeps_after) {
        // Before the turns are read, so that none can begin unnoticed.
        is_awake_ = false;
      }
      bool is_overdue = false;
      for (Watch* watch : watches_) {
        const uint64_t turn = watch->turn_;
        if (std::exchange(watch->seen_turn_, turn) != turn) {
          busy_at = watch->seen_at_ = now;
        } else if (turn % 2 == 1) {
          busy_at = now;
          if (now - watch->seen_at_ >= patience) {
            is_overdue = true;
            install_handler(watch->handler_);
            pthread_kill(watch->thread_, Watch::signal);
          }
        }
      }
      if (is_awake_ || busy_at == now) {
        is_awake_ = true;
        woken_.wait_for(lock, is_overdue ? retry : patience);
      } else {
        woken_.wait(lock, [&] { return is_awake_.load(); });
        busy_at = Clock::now();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<Watch*> watches_;
  bool has_thread_ = false;
  std::atomic<bool> is_awake_ = false;
};

Watch::~Watch() {
  if (watchdog_ == &Watchdog::of_this_process()) {
    watchdog_->remove(*this);
  }
}

void Watch::begin_turn() {
  Watchdog& watchdog = Watchdog::of_this_process();
  if (std::exchange(watchdog_, &watchdog) != &watchdog) {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, signal);
    pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
    thread_ = pthread_self();
    watchdog.add(*this);
  }
  ++turn_;
  watchdog.wake();
}

}  // namespace metalloid::backend::cpu
