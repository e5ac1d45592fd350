#pragma once

#include <string>

#include "compiler/source.h"

namespace metalloid::compiler {

/// A hash of the preprocessed tokens and pragmas. Stored tuning results are
/// found by it, so it must stay the same for every source. It therefore comes
/// from a run of the preprocessor that has none of Clang's own macros, and that
/// goes on past any error.
std::string code_fingerprint_of(const msl::SourceInput& input);

}  // namespace metalloid::compiler
