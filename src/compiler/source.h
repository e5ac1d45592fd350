#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metalloid/compile_options.h"
#include "metalloid/dtype.h"

namespace metalloid::msl {

/// Of a source with all that it includes.
inline constexpr size_t max_source_bytes = 32 << 20;

/// What the preprocessor found when it looked at a path.
struct PathLookup {
  enum class Kind : uint8_t { nothing, folder, file };

  std::string path;
  Kind kind = Kind::nothing;

  /// Equal for two paths that lead to one file or folder. It counts from 0.
  uint32_t identity = 0;

  /// A file as it is on disk.
  std::string bytes;

  friend bool operator==(const PathLookup&, const PathLookup&) = default;
};

/// The least level of `os_log` that prints. They are numbered as MTLLogLevel.
enum class LogLevel : uint8_t { debug = 1, info, notice, error, fault, none };

enum class Debugging : uint8_t {
  none,
  /// The code is as fast as ever, and a profiler can tell its lines.
  lines,
  /// On the CPU it is not optimised, and a debugger can show its variables.
  full,
};

/// A source, and all that decides what it means.
struct SourceInput {
  /// As the user gave it, in any encoding.
  std::string text;
  std::string file_name;
  std::vector<std::string> include_dirs;
  std::map<std::string, std::string> defines;
  Math math = Math::safe;

  /// With these, from an Outline, the compiler reads nothing from disk.
  std::optional<std::vector<PathLookup>> lookups;

  LogLevel log_level = LogLevel::none;
  Debugging debugging = Debugging::none;

  /// Where a debugger finds the text of a source that is no file.
  std::string debug_folder;
};

struct FunctionConstant {
  std::string name;
  uint32_t index = 0;
  DType dtype = DType::uint32;
  uint32_t components = 1;
};

/// What a source offers.
struct Outline {
  /// Kernel names and `host_name`s, in source order.
  std::vector<std::string> names;
  std::vector<FunctionConstant> function_constants;
  std::vector<PathLookup> lookups;

  /// One "file:line: warning: ..." for each `#warning`.
  std::vector<std::string> warnings;

  /// Of the preprocessed tokens alone. Stored tuning results are found by it.
  std::string code_fingerprint;
};

}  // namespace metalloid::msl
