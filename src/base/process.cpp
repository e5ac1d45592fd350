#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <string_view>

#include "base/descriptor.h"
#include "base/environment.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

namespace metalloid {
namespace {

using Ending = ProcessResult::Ending;

constexpr size_t max_output_bytes = size_t{8} << 20;

struct SpawnSettings {
  explicit SpawnSettings(int output) {
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                     O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGCHLD);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP |
                                              POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
  }
  ~SpawnSettings() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

bool open_pipe(Descriptor& reader, Descriptor& writer) {
  std::array<int, 2> ends = {-1, -1};
#ifdef __APPLE__
  const bool is_open = pipe(ends.data()) == 0 &&
                       fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
                       fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
#else
  const bool is_open = pipe2(ends.data(), O_CLOEXEC) == 0;
#endif
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
  return is_open;
}

int spawn(const std::vector<std::string>& command, int output, pid_t& child) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) {
    arguments.push_back(const_cast<char*>(argument.c_str()));
  }
  arguments.push_back(nullptr);

  std::string locale = "LC_ALL=C";
  std::vector<char*> variables = {locale.data()};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("LC_ALL=")) {
      variables.push_back(*entry);
    }
  }
  variables.push_back(nullptr);

  const SpawnSettings settings(output);
  return posix_spawn(&child, arguments[0], &settings.actions,
                     &settings.attributes, arguments.data(), variables.data());
}

/// Waits a short while for output, and says whether any came.
bool read_some(Descriptor& reader, std::string& output, int wait_ms) {
  pollfd request = {reader.get(), POLLIN, 0};
  if (poll(&request, 1, wait_ms) <= 0) {
    return false;
  }
  std::array<char, 16384> buffer;
  const ssize_t count = read(reader.get(), buffer.data(), buffer.size());
  if (count > 0 && output.size() < max_output_bytes) {
    output.append(buffer.data(), static_cast<size_t>(count));
  } else if (count == 0) {
    reader.close();
  }
  return count > 0;
}

bool is_executable(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command,
                          std::chrono::milliseconds time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  Descriptor reader;
  Descriptor writer;
  if (!open_pipe(reader, writer)) {
    return {Ending::not_started, errno};
  }
  pid_t child = 0;
  if (const int cause = spawn(command, writer.get(), child); cause != 0) {
    return {Ending::not_started, cause};
  }
  writer.close();

  // The pipe's end is no sure sign: a fork elsewhere in this process can hold
  // it open. Where the host ignores SIGCHLD the status is lost, and reads as 0.
  ProcessResult result;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() >= deadline) {
      kill(-child, SIGKILL);
      while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
      }
      result.ending = Ending::timed_out;
      return result;
    }
    read_some(reader, result.output, reader ? 20 : 1);
  }
  while (read_some(reader, result.output, 0) &&
         result.output.size() < max_output_bytes) {
  }
  result.ending = WIFSIGNALED(status) ? Ending::signalled : Ending::exited;
  result.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional(name) : std::nullopt;
  }
  const std::string folders =
      environment_variable("PATH").value_or("/usr/bin:/bin");
  for (size_t start = 0; start < folders.size();) {
    const size_t end = std::min(folders.find(':', start), folders.size());
    std::string path = folders.substr(start, end - start) + "/" + name;
    if (end > start && is_executable(path)) {
      return path;
    }
    start = end + 1;
  }
  return std::nullopt;
}

}  // namespace metalloid
