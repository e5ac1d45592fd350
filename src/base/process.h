#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace metalloid {

struct ProcessResult {
  enum class Ending : uint8_t { exited, signalled, timed_out, not_started };

  Ending ending = Ending::exited;

  /// The exit status, the signal, or the errno that kept it from starting.
  int code = 0;

  /// Standard output and standard error together; the first megabytes only.
  std::string output;

  bool succeeded() const { return ending == Ending::exited && code == 0; }
};

/// Runs the program at the path `command[0]`, with no shell and no input, in
/// the C locale. Past the time limit, it and its own children are killed.
ProcessResult run_process(const std::vector<std::string>& command,
                          std::chrono::milliseconds time_limit);

/// The path of an executable file: `name` itself if it has a slash, else the
/// first match on PATH.
std::optional<std::string> find_program(const std::string& name);

}  // namespace metalloid
