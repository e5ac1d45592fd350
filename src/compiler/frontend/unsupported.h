#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>

namespace metalloid::compiler {

/// For a word that Clang could not take, the cause and the remedy if it belongs
/// to a part of Metal that is not supported here.
std::optional<std::string> refusal_of(llvm::StringRef word);

}  // namespace metalloid::compiler
