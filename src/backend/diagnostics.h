#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace metalloid::backend {

/// Turns the log of g++, clang++ or NVRTC into the text of a CompileError: the
/// first few errors, each at the user's own file and line, without the names
/// that lowering added. Nothing if the log blames no line of source.
std::optional<std::string> explain_compile_errors(std::string_view kernel,
                                                  std::string_view log);

}  // namespace metalloid::backend
