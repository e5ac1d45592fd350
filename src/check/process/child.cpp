#include "check/process/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/format.h"
#include "check/process/progress_bar.h"
#include "metalloid/error.h"
#include "metalloid/interrupt.h"

namespace metalloid::check {
namespace {

constexpr int poll_milliseconds = 50;

[[noreturn]] void fail_to_start() {
  throw DeviceError(
      formatted("[check] Cannot start a process for the kernel: {}. Free some "
                "memory, or raise the limit on processes.",
                describe_errno(errno)));
}

/// Owns a child process, and kills it if it has not ended.
class Child {
 public:
  explicit Child(pid_t id) : id_(id) {}
  ~Child() {
    if (!has_ended_) {
      kill(id_, SIGKILL);
      wait(0);
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  bool wait(int options) {
    pid_t result = 0;
    do {
      result = waitpid(id_, nullptr, options);
    } while (result < 0 && errno == EINTR);
    has_ended_ = result != 0;
    return has_ended_;
  }

 private:
  pid_t id_;
  bool has_ended_ = false;
};

}  // namespace

ChildRun::ChildRun(const Program& program, const Launch& launch)
    : memory_(sizeof(Log), Mapping::Sharing::with_children) {
  // Zeros are an empty log.
  Log& log = *memory_.get<Log>();

  // The pipe closes as the child ends, which wakes the parent at once.
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) {
    fail_to_start();
  }
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  for (const int end : ends) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
  }
  const pid_t id = fork();
  if (id < 0) {
    fail_to_start();
  }
  if (id == 0) {
    monitor_launch(program, launch, log);
  }
  Child child(id);
  writer.close();

  ProgressBar bar;
  pollfd closing = {reader.get(), POLLIN, 0};
  while (!child.wait(poll(&closing, 1, poll_milliseconds) > 0 ? 0 : WNOHANG)) {
    InterruptScope::poll();
    if (launch.options.shows_progress) {
      bar.show(log.groups_done, log.groups_planned);
    }
  }
  if (log.ending == Log::Ending::failed) {
    const std::string_view why = log.failure.data();
    throw DeviceError(why.starts_with('[')
                          ? std::string(why)
                          : formatted("[check] The checker failed: {}. Free "
                                      "some memory, or lower max_threads.",
                                      why));
  }
  if (log.ending == Log::Ending::none) {
    throw DeviceError(
        "[check] The checker's process was killed, perhaps for lack of memory. "
        "Check a smaller launch, or lower max_threads.");
  }
}

}  // namespace metalloid::check
