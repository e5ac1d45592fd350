#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "msl/token.h"

namespace metalloid::msl {

/// Of a source with all that it includes.
inline constexpr size_t max_source_bytes = 32 << 20;

struct PreprocessOptions {
  std::string file_name;
  std::vector<std::string> include_dirs;

  /// "NAME" or "NAME(a, b)", and its replacement.
  std::map<std::string, std::string> defines;

  /// Text that is read before the source, for the macros that it defines.
  std::string_view predefined;

  /// Headers that are not on disk, by the name between the brackets or quotes.
  /// Asked first for `<name>`, and last for `"name"`.
  std::function<std::optional<std::string_view>(std::string_view)> built_in;
};

/// Runs the C++ preprocessor. Throws CompileError with the file and line.
TokenStream preprocess(std::string_view source,
                       const PreprocessOptions& options);

}  // namespace metalloid::msl
