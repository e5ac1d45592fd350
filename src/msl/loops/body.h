#pragma once

#include <deque>
#include <unordered_map>

#include "msl/entry.h"
#include "msl/loops/references.h"
#include "msl/loops/step.h"

namespace metalloid::msl::loops {

/// A kernel's steps, with each name in them resolved to its variable.
struct Body {
  /// Each parameter that is a value gets a declaration among the first steps,
  /// so that it is treated like any other variable. Throws Obstacle.
  Body(const Declaration& kernel, const Entry& entry, const Scope& scope);
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;

  const Variable* variable_at(const Node& node) const {
    const auto found = mentions.find(&node);
    return found == mentions.end() ? nullptr : found->second;
  }

  const Scope& scope;
  const References references;

  /// Its threads never wait for each other, so it stays one loop.
  const bool is_whole;

  /// What those first steps need, in the scope of the real parameters.
  Nodes preamble;
  Step root;

  /// In the order of their declarations.
  std::deque<Variable> variables;
  std::unordered_map<const Node*, Variable*> mentions;
};

}  // namespace metalloid::msl::loops
