#pragma once

#include <optional>

#include "msl/loops/motion.h"

namespace metalloid::msl::loops {

/// An `if` whose first tests hold for one run of the threads along x.
struct Guard {
  /// True from some thread on, and true up to some thread.
  Nodes rising;
  Nodes falling;

  /// The condition is `inside && rest`, or else `!inside || rest`.
  bool is_negated = false;
  NodeSpan rest;

  /// The variables that `rising` and `falling` name.
  std::vector<const Variable*> inputs;
};

std::optional<Guard> guard_of(const Statement& statement, const Body& body,
                              const Motion& motion);

}  // namespace metalloid::msl::loops
