#include "check/watchdog.h"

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

const void* pc_of([[maybe_unused]] void* context) {
  uintptr_t pc = 0;
#if defined(__linux__) && defined(__x86_64__)
  pc = static_cast<uintptr_t>(
      static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP] + 1);
#elif defined(__linux__) && defined(__aarch64__)
  pc = static_cast<ucontext_t*>(context)->uc_mcontext.pc + 1;
#endif
  return reinterpret_cast<const void*>(pc);
}

void handle(int signal, siginfo_t* /*info*/, void* context) {
  if (signal != SIGVTALRM) {
    watch.alarm(signal, pc_of(context));
  }
  if (getppid() != watch.parent) {
    _exit(1);
  }
  const uint64_t progress = *watch.progress;
  watch.idle_ticks = progress == watch.last_progress ? watch.idle_ticks + 1 : 0;
  watch.last_progress = progress;
  if (watch.idle_ticks > watch.most_idle_ticks) {
    watch.alarm(0, pc_of(context));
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
  action.sa_sigaction = handle;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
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
