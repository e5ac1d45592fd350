#include "cli/crash_guard.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <system_error>
#include <thread>

#include "cli/exit_status.h"
#include "metalloid/device.h"

namespace metalloid::cli {
namespace {

[[noreturn]] void fail_to_supervise() {
  throw DeviceError("[run] Cannot run the kernel in a process of its own: " +
                    std::generic_category().message(errno) + ".");
}

/// A pipe that closes when the parent ends, so a kernel never outlives it.
class Lifeline {
 public:
  Lifeline() {
    if (pipe(ends_.data()) != 0) {
      fail_to_supervise();
    }
    for (const int end : ends_) {
      fcntl(end, F_SETFD, FD_CLOEXEC);
    }
  }
  ~Lifeline() {
    for (const int end : ends_) {
      close(end);
    }
  }
  Lifeline(const Lifeline&) = delete;
  Lifeline& operator=(const Lifeline&) = delete;

  void hold_from_child() {
    close(ends_[1]);
    std::thread([end = ends_[0]] {
      char byte = 0;
      while (read(end, &byte, 1) < 0 && errno == EINTR) {
      }
      _exit(kFailed);
    }).detach();
  }

 private:
  std::array<int, 2> ends_{};
};

std::string explain(int signal) {
  switch (signal) {
    case SIGSEGV:
    case SIGBUS:
    case SIGABRT:
      return " It probably went outside a buffer or overflowed its stack. "
             "Run `metalloid check` with the same arguments to see where.";
    case SIGILL:
    case SIGFPE:
    case SIGTRAP:
      return " It probably did something that MSL leaves undefined. Run "
             "`metalloid check` with the same arguments to see where.";
    case SIGKILL:
      return " The system may have run out of memory.";
    default:
      return "";
  }
}

}  // namespace

int guard_against_crash(const Kernel& kernel, const std::function<int()>& work,
                        bool as_json) {
  // A debugger would not follow the kernel into a child.
  const char* debugging =
      std::getenv("METALLOID_DEBUG");  // NOLINT(concurrency-mt-unsafe)
  if (kernel.device().info().target != Target::cpu ||
      (debugging != nullptr && std::string_view(debugging) == "1")) {
    return work();
  }
  std::cout.flush();
  Lifeline lifeline;
  const pid_t child = fork();
  if (child < 0) {
    fail_to_supervise();
  }
  if (child == 0) {
    _exit(exit_status_of(
        [&] {
          // A closed pipe or a full quota is a failure to write, not a crash.
          std::signal(SIGPIPE, SIG_IGN);
          std::signal(SIGXFSZ, SIG_IGN);
          lifeline.hold_from_child();
          return work();
        },
        as_json));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) {
      fail_to_supervise();
    }
  }
  if (WIFSIGNALED(status)) {
    throw DeviceError("[run] Kernel '" + kernel.name() +
                      "' crashed on the CPU: " + strsignal(WTERMSIG(status)) +
                      "." + explain(WTERMSIG(status)));
  }
  return WEXITSTATUS(status);
}

}  // namespace metalloid::cli
