#pragma once

#include <string>
#include <string_view>

namespace metalloid::check {

/// Starts the name of each file in a checked kernel. It makes the name
/// absolute, so that the compiler does not add its working folder.
inline constexpr std::string_view file_prefix = "/@/";

/// Whether a file of this name is the project's, and not the user's.
bool is_library_file(std::string_view name);

/// How much of the user's code is rewritten. Tokens cannot always tell an
/// expression from a declaration, so the fuller forms may fail to compile.
/// `accesses` makes up for what the sanitizers of clang++ do not report.
enum class Rewriting : char { file_names, statements, arithmetic, accesses };

/// Adds calls to prelude/check/ to a translation. No line changes its number.
std::string instrument(std::string_view text, Rewriting rewriting);

}  // namespace metalloid::check
