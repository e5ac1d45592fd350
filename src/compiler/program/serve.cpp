#include "compiler/program/serve.h"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <vector>

#include "base/channel.h"
#include "base/files.h"
#include "base/numerals.h"
#include "compiler/passes/toolbox.h"
#include "compiler/program/guards.h"
#include "compiler/program/tasks.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

using msl::Reply;

constexpr std::chrono::seconds max_idle_time(5);

// LLVM does not give all its memory back, so a worker retires after this much
// work. The host then starts another.
constexpr double retiring_seconds = 3;

Reply reply_for(Reply::Outcome outcome, const Error& error) {
  return {outcome, error.what(), error.value(), error.limit()};
}

/// Results would be stored under the identity of the files that were replaced.
void check_identity(const std::string& expected) {
  if (read_file(resource_path("identity")) != expected) {
    throw DeviceError("[compile] The compiler in '" + resource_path("") +
                      "' has changed since this process first used it. Start "
                      "the process again.");
  }
}

Reply answer(const std::string& identity, msl::wire::Reader& request) {
  using enum Reply::Outcome;
  try {
    check_identity(identity);
    return {done, perform_task(request)};
  } catch (const CompileError& error) {
    Reply reply = reply_for(compile_error, error);
    // The front end's messages start with a place in the source.
    constexpr std::string_view operation = "[compile] ";
    reply.content.insert(0,
                         reply.content.starts_with(operation) ? "" : operation);
    return reply;
  } catch (const ArgumentError& error) {
    return reply_for(argument_error, error);
  } catch (const LaunchError& error) {
    return reply_for(launch_error, error);
  } catch (const Error& error) {
    return reply_for(device_error, error);
  } catch (const std::exception& error) {
    return {crashed, error.what()};
  }
}

int answer_requests(const std::string& identity) {
  for (double seconds = 0; seconds < retiring_seconds;) {
    const auto deadline = std::chrono::steady_clock::now() + max_idle_time;
    const auto message = receive_message(STDIN_FILENO, [&] {
      return std::chrono::steady_clock::now() < deadline;
    });
    if (!message) {
      break;
    }
    msl::wire::Reader request(*message);
    start_spending(request.next<msl::Budget>());
    Reply reply = answer(identity, request);
    reply.usage = stop_spending();
    seconds += reply.usage.processor_seconds;
    send_message(STDIN_FILENO, msl::wire::encode(reply), [] { return true; });
  }
  return 0;
}

/// Whoever reads a pipe of the host would otherwise wait for this process too.
void close_inherited_files() {
  std::vector<int> numbers;
  std::error_code ignored;
  for (const auto& file :
       std::filesystem::directory_iterator("/dev/fd", ignored)) {
    numbers.push_back(static_cast<int>(
        parse_unsigned(file.path().filename().string()).value_or(0)));
  }
  for (const int number : numbers) {
    if (number > STDERR_FILENO) {
      close(number);
    }
  }
}

}  // namespace

void serve(const std::string& identity, int host) {
  close_inherited_files();
  if (fork() != 0) {
    _exit(0);
  }
  run_guarded([&] { return answer_requests(identity); }, host);
}

}  // namespace metalloid::compiler
