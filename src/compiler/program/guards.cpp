#include "compiler/program/guards.h"

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/thread.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <new>
#include <optional>

#include "base/channel.h"

namespace metalloid::compiler {
namespace {

using Outcome = msl::Reply::Outcome;

constexpr unsigned stack_bytes = 256 << 20;
constexpr std::array crash_signals = {SIGSEGV, SIGBUS,  SIGILL,
                                      SIGFPE,  SIGTRAP, SIGABRT};

// Made beforehand, since neither a signal handler nor a process that is out of
// memory can allocate.
std::array<std::string, NSIG> signal_replies;
std::string out_of_stack_reply;
std::string out_of_memory_reply;

std::atomic<uintptr_t> stack_top = 0;
std::atomic<double> started_at = 0;
std::atomic<double> allowed_seconds = 0;

std::string reply_of(Outcome outcome, std::string content = "") {
  return msl::wire::encode(msl::Reply{outcome, std::move(content)});
}

[[noreturn]] void end_with(const std::string& reply) {
  static std::atomic<bool> is_ending = false;
  while (is_ending.exchange(true)) {
    pause();
  }
  send_message(STDIN_FILENO, reply, [] { return false; });
  _exit(1);
}

void on_signal(int number, siginfo_t* details, void* /*context*/) {
  const uintptr_t depth =
      stack_top - reinterpret_cast<uintptr_t>(details->si_addr);
  const bool is_overflow = (number == SIGSEGV || number == SIGBUS) &&
                           depth < stack_bytes + (1 << 20);
  end_with(is_overflow ? out_of_stack_reply : signal_replies[number]);
}

/// For the calling thread.
void report_crashes() {
  static std::array<char, 1 << 17> handler_stack;
  stack_t alternative = {};
  alternative.ss_sp = handler_stack.data();
  alternative.ss_size = handler_stack.size();
  sigaltstack(&alternative, nullptr);
  stack_top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));

  out_of_stack_reply = reply_of(Outcome::out_of_stack);
  out_of_memory_reply = reply_of(Outcome::out_of_memory);
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : crash_signals) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    signal_replies[number] = reply_of(Outcome::crashed, strsignal(number));
    sigaction(number, &action, nullptr);
  }
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) {
    // Clang has room for 2 GiB of text, with all that macros paste together.
    const bool is_full = llvm::StringRef(reason).contains("source locations");
    end_with(is_full ? out_of_memory_reply
                     : reply_of(Outcome::crashed, reason));
  });
  llvm::install_bad_alloc_error_handler(
      [](void*, const char*, bool) { end_with(out_of_memory_reply); });
  std::set_new_handler([] { end_with(out_of_memory_reply); });
}

double processor_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

llvm::thread start_on_large_stack(const std::function<int()>& work) {
  return llvm::thread(std::optional(stack_bytes), [work] {
    const int status = work();
    llvm::outs().flush();
    _exit(status);
  });
}

}  // namespace

void run_on_large_stack(const std::function<int()>& work) {
  start_on_large_stack(work).join();
  _exit(1);
}

void run_guarded(const std::function<int()>& work, int host) {
  start_on_large_stack([&] {
    report_crashes();
    return work();
  }).detach();
  for (;;) {
    // A child that the host forked can keep the socket open after its death.
    pollfd hang_up = {STDIN_FILENO, POLLHUP, 0};
    if (poll(&hang_up, 1, 100) > 0 || (kill(host, 0) != 0 && errno == ESRCH)) {
      _exit(0);
    }
    const double allowed = allowed_seconds;
    if (allowed > 0 && processor_seconds() - started_at > allowed) {
      end_with(reply_of(Outcome::out_of_time));
    }
  }
}

void start_spending(const msl::Budget& budget) {
  started_at = processor_seconds();
  allowed_seconds = static_cast<double>(budget.processor_seconds);
  // A sanitizer reserves terabytes of addresses.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  rlimit limit = {};
  getrlimit(RLIMIT_AS, &limit);
  static const rlim_t inherited = limit.rlim_cur;
  limit.rlim_cur = std::min<rlim_t>(inherited, budget.memory_bytes);
  setrlimit(RLIMIT_AS, &limit);
#endif
}

msl::Usage stop_spending() {
  allowed_seconds = 0;
  rusage used = {};
  getrusage(RUSAGE_SELF, &used);
#ifdef __APPLE__
  constexpr uint64_t unit_bytes = 1;
#else
  constexpr uint64_t unit_bytes = 1024;
#endif
  return {processor_seconds() - started_at,
          static_cast<uint64_t>(used.ru_maxrss) * unit_bytes};
}

}  // namespace metalloid::compiler
