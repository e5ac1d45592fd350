#include "compiler/switches.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

#include "base/debugging.h"
#include "base/environment.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/text_encoding.h"
#include "metalloid/error.h"

namespace metalloid::msl {
namespace {

/// On a Mac, either of the first two turns logging on, and without the third
/// the messages go only to the system's log.
LogLevel log_level() {
  const auto level = environment_variable("MTL_LOG_LEVEL");
  if ((!level && !environment_variable("MTL_LOG_BUFFER_SIZE")) ||
      environment_variable("MTL_LOG_TO_STDERR").value_or("0") == "0") {
    return LogLevel::none;
  }
  constexpr std::array<std::string_view, 5> names = {
      "MTLLogLevelDebug", "MTLLogLevelInfo", "MTLLogLevelNotice",
      "MTLLogLevelError", "MTLLogLevelFault"};
  const auto* found =
      std::ranges::find(names, level.value_or("MTLLogLevelDebug"));
  if (found == names.end()) {
    throw ArgumentError(
        formatted("[compile] MTL_LOG_LEVEL is '{}'. Give MTLLogLevelDebug, "
                  "MTLLogLevelInfo, MTLLogLevelNotice, MTLLogLevelError or "
                  "MTLLogLevelFault.",
                  level.value_or("")));
  }
  return static_cast<LogLevel>(found - names.begin() + 1);
}

Debugging debugging() {
  const std::string setting = debug_setting();
  if (setting != "0" && setting != "1" && setting != "lines") {
    throw ArgumentError(formatted(
        "[compile] METALLOID_DEBUG is '{}'. Give 1 for a debugger, lines for a "
        "profiler, or 0.",
        setting));
  }
  return setting == "0"   ? Debugging::none
         : setting == "1" ? Debugging::full
                          : Debugging::lines;
}

/// Keeps a source that is no file, and each part of it that starts with
/// `#line 1 "name"`. Gives their folder, or nothing if there are none.
std::string keep_texts(const SourceInput& input) {
  const std::string text = as_utf8(input.text);
  std::map<std::string, std::string> parts = {{input.file_name, text}};
  std::string* part = nullptr;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    constexpr std::string_view start = "#line 1 \"";
    if (line.starts_with(start)) {
      part = &parts[line.substr(start.size(), line.rfind('"') - start.size())];
      part->clear();
    } else if (part != nullptr) {
      part->append(line).push_back('\n');
    }
  }
  std::string folder;
  for (const auto& [name, content] : parts) {
    std::error_code ignored;
    if (!name.empty() && name.size() < 200 && name[0] != '.' &&
        name.find('/') == std::string::npos &&
        !std::filesystem::is_regular_file(name, ignored)) {
      folder = std::filesystem::path(
                   keep_for_debugging(Hasher().add(text).hex() + "/" + name,
                                      content))
                   .parent_path();
    }
  }
  return folder;
}

}  // namespace

SourceInput with_switches(SourceInput input) {
  input.log_level = log_level();
  input.debugging = debugging();
  if (input.debugging != Debugging::none) {
    input.debug_folder = keep_texts(input);
    if (input.debug_folder.empty()) {
      input.debug_folder = std::filesystem::current_path();
    }
  }
  return input;
}

}  // namespace metalloid::msl
