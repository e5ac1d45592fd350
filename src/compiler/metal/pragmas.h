#pragma once

#include <string>
#include <vector>

#include "compiler/source.h"

namespace metalloid::compiler::metal {

struct Pragma {
  /// How many tokens come before it, annotations apart.
  size_t position = 0;

  /// What follows `#pragma`, with macros expanded.
  std::string text;
};

/// The pragmas that Apple's compiler must see, in order. A parser keeps no text
/// of them, so this preprocesses the source without one.
std::vector<Pragma> pragmas_of(const msl::SourceInput& input);

}  // namespace metalloid::compiler::metal
