#include "compiler/workers.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <memory>

#include "base/channel.h"
#include "base/descriptor.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/fork_safe_mutex.h"
#include "base/format.h"
#include "base/log.h"
#include "base/numerals.h"
#include "compiler/installation.h"
#include "metalloid/error.h"
#include "metalloid/interrupt.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

namespace metalloid::msl {
namespace {

using Outcome = Reply::Outcome;

// For a process that is stopped, or stuck in a read: it uses no processor time.
constexpr std::chrono::minutes max_wait(30);

/// What a process takes over when it starts, and its work depends on.
struct Heritage {
  static Heritage now() {
    struct stat folder = {};
    stat(".", &folder);
    return {fork_generation(), geteuid(), folder.st_dev, folder.st_ino,
            environment_variable("TMPDIR")};
  }

  friend bool operator==(const Heritage&, const Heritage&) = default;

  uint32_t generation;
  uid_t user;
  dev_t folder_device;
  ino_t folder_node;
  std::optional<std::string> temporary_folder;
};

[[noreturn]] void fail_to_start(int cause) {
  throw DeviceError(formatted(
      "[compile] Cannot start '{}': {}. Check that it may be run, and that "
      "this user may start another process and open two more files.",
      installation().program, describe_errno(cause)));
}

std::array<Descriptor, 2> socket_pair() {
  std::array<int, 2> ends = {-1, -1};
#ifdef __APPLE__
  const bool is_open = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 &&
                       fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
                       fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
#else
  const bool is_open =
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
#endif
  if (!is_open) {
    fail_to_start(errno);
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// In a group of its own, so that a terminal's Ctrl-C reaches only the host.
pid_t spawn_compiler(int socket) {
  std::string program = installation().program;
  std::string mode = "--serve";
  std::string identity = installation().identity;
  std::string host = std::to_string(getpid());
  const std::array<char*, 5> arguments = {program.data(), mode.data(),
                                          identity.data(), host.data()};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null",
                                   O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int cause = posix_spawn(&child, program.c_str(), &actions, &attributes,
                                arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) {
    fail_to_start(cause);
  }
  return child;
}

/// One process of the compiler program, which ends with this object.
class Worker {
 public:
  Worker() {
    auto [ours, theirs] = socket_pair();
    starter_ = spawn_compiler(theirs.get());
    socket_ = std::move(ours);
    fstat(socket_.get(), &socket_status_);
    log_line("started {}", installation().program);
  }

  ~Worker() {
    if (!has_socket()) {
      socket_.release();
    } else if (heritage_.generation == fork_generation()) {
      // Closing is not enough, since a forked child may have a copy.
      shutdown(socket_.get(), SHUT_RDWR);
      reap_starter();
    }
  }

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  bool is_usable() const {
    return heritage_ == Heritage::now() && has_socket();
  }

  /// Nothing if the process has gone.
  std::optional<Reply> ask(const std::string& request) {
    const auto deadline = std::chrono::steady_clock::now() + max_wait;
    const auto keep_waiting = [&] {
      InterruptScope::poll();
      return std::chrono::steady_clock::now() < deadline;
    };
    // One that ends early has said why, so read even if it stops listening.
    send_message(socket_.get(), request, keep_waiting);
    const auto reply = receive_message(socket_.get(), keep_waiting);
    if (!reply) {
      return std::nullopt;
    }
    reap_starter();
    return wire::decode<Reply>(*reply);
  }

 private:
  /// A host that becomes a daemon closes every descriptor, and reuses them.
  bool has_socket() const {
    struct stat status = {};
    return fstat(socket_.get(), &status) == 0 &&
           status.st_dev == socket_status_.st_dev &&
           status.st_ino == socket_status_.st_ino;
  }

  /// The child forks the worker and exits at once. The host may have reaped it.
  void reap_starter() {
    while (starter_ != 0 && waitpid(starter_, nullptr, 0) < 0 &&
           errno == EINTR) {
    }
    starter_ = 0;
  }

  Heritage heritage_ = Heritage::now();
  Descriptor socket_;
  struct stat socket_status_ = {};
  pid_t starter_ = 0;
};

// No lock, so that a fork finds it whole.
constinit std::array<std::atomic<Worker*>, 16> idle_workers = {};

std::unique_ptr<Worker> take_idle_worker() {
  for (std::atomic<Worker*>& slot : idle_workers) {
    std::unique_ptr<Worker> worker(slot.exchange(nullptr));
    if (worker && worker->is_usable()) {
      return worker;
    }
  }
  return nullptr;
}

void keep_for_later(std::unique_ptr<Worker> worker) {
  for (std::atomic<Worker*>& slot : idle_workers) {
    worker.reset(slot.exchange(worker.release()));
    if (!worker) {
      return;
    }
  }
}

std::optional<Reply> ask_a_worker(const std::string& request) {
  for (;;) {
    std::unique_ptr<Worker> worker = take_idle_worker();
    const bool is_new = !worker;
    if (is_new) {
      worker = std::make_unique<Worker>();
    }
    std::optional<Reply> reply = worker->ask(request);
    if (reply && reply->outcome < Outcome::crashed) {
      keep_for_later(std::move(worker));
    }
    // An idle one may have ended in the meantime.
    if (reply || is_new) {
      return reply;
    }
  }
}

std::string_view verb_of(Task task) {
  return task == Task::outline  ? "read"
         : task == Task::kernel ? "lowered"
                                : "generated code for";
}

template <class Kind>
[[noreturn]] void throw_as(const Reply& reply) {
  if (reply.value && reply.limit) {
    throw Kind(reply.content, *reply.value, *reply.limit);
  }
  throw Kind(reply.content);
}

}  // namespace

std::string run_task(Task task, const std::string& arguments,
                     const Budget& budget, std::string_view subject) {
  std::optional<Reply> reply =
      ask_a_worker(wire::encode(budget, task) + arguments);
  if (!reply) {
    throw CompileError(formatted(
        "[compile] The compiler gave no answer for {}. The system may have "
        "killed it, for want of memory or at a `ulimit`. Run `metalloid "
        "doctor` to test it.",
        subject));
  }
  constexpr std::string_view remedy =
      "Look for a macro, template or constant expression that expands without "
      "end, or make the source smaller";
  switch (reply->outcome) {
    case Outcome::done:
      log_line("{} {} in {:.1f} ms of processor time and {} MiB", verb_of(task),
               subject, 1e3 * reply->usage.processor_seconds,
               reply->usage.peak_bytes >> 20);
      break;
    case Outcome::compile_error:
      throw_as<CompileError>(*reply);
    case Outcome::argument_error:
      throw_as<ArgumentError>(*reply);
    case Outcome::launch_error:
      throw_as<LaunchError>(*reply);
    case Outcome::device_error:
      throw_as<DeviceError>(*reply);
    case Outcome::crashed:
      throw CompileError(formatted(
          "[compile] The compiler crashed on {}: {}. That is a fault of "
          "Metalloid, so please report it with the source.",
          subject, reply->content));
    case Outcome::out_of_stack:
      throw CompileError(formatted(
          "[compile] The compiler ran out of stack on {}. Split its most "
          "deeply nested expression, statement or type.",
          subject));
    case Outcome::out_of_time:
      throw CompileError(formatted(
          "[compile] The compiler reached its limit of {} on {}. {}.",
          count_of(budget.processor_seconds, "second"), subject, remedy));
    case Outcome::out_of_memory:
      throw CompileError(formatted(
          "[compile] The compiler ran out of memory on {}. Its limit is {} "
          "MiB. {}.",
          subject, with_commas(budget.memory_bytes >> 20), remedy));
  }
  return std::move(reply->content);
}

}  // namespace metalloid::msl
