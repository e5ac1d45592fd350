#pragma once

#include <optional>
#include <string>

#include "msl/entry.h"
#include "msl/lower/context.h"

namespace metalloid::msl::loops {

struct Outcome {
  /// A lowered body that runs all the threads of `__rt::current_crew()`.
  std::optional<Node> body;

  /// What was done, or else why nothing was.
  std::string account;
};

/// Moves the loops over threads into a kernel. README.md gives the conditions.
Outcome rewrite(const Declaration& kernel, const Entry& entry,
                const Context& context);

}  // namespace metalloid::msl::loops
