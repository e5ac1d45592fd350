#include "check/process/watchdog.h"

#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <initializer_list>

namespace metalloid::check {
namespace {

constexpr int tick_microseconds = 50'000;
constexpr size_t handler_stack_bytes = size_t{256} << 10;

struct Watch {
  Alarm alarm;
  const std::atomic<uint64_t>* progress;
  double most_idle_ticks;
  pid_t parent;
  uint64_t last_progress;
  double idle_ticks;
};

Watch watch;

void handle(int signal) {
  if (signal != SIGVTALRM) {
    watch.alarm(signal);
  }
  if (getppid() != watch.parent) {
    _exit(1);
  }
  const uint64_t progress = *watch.progress;
  watch.idle_ticks = progress == watch.last_progress ? watch.idle_ticks + 1 : 0;
  watch.last_progress = progress;
  if (watch.idle_ticks > watch.most_idle_ticks) {
    watch.alarm(0);
  }
}

}  // namespace

void start_watchdog(Alarm alarm, const std::atomic<uint64_t>& progress,
                    double timeout_seconds) {
  watch = {alarm,     &progress, timeout_seconds * 1e6 / tick_microseconds,
           getppid(), 0,         0};

  // The kernel may have overrun or overwritten its own stack.
  stack_t stack = {};
  stack.ss_sp = new char[handler_stack_bytes];
  stack.ss_size = handler_stack_bytes;
  sigaltstack(&stack, nullptr);

  struct sigaction action = {};
  action.sa_handler = handle;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigset_t blocked = action.sa_mask;
  for (const int signal :
       {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGVTALRM}) {
    sigaction(signal, &action, nullptr);
    sigdelset(&blocked, signal);
  }
  // The parent's handlers must not run here. It kills this process if need be.
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  const itimerval timer = {{0, tick_microseconds}, {0, tick_microseconds}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void stop_timeout() {
  const itimerval timer = {};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace metalloid::check
