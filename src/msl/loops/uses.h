#pragma once

#include "msl/loops/references.h"
#include "msl/loops/step.h"

namespace metalloid::msl::loops {

/// A node, and the groups that it is in.
struct Path {
  NodeSpan nodes;
  size_t index = 0;
  const Path* outer = nullptr;
};

/// What becomes of the value of a whole expression.
enum class Fate : uint8_t { discarded, copied, bound };

enum class Use : uint8_t {
  read,
  written,
  /// It is written, and the result of that may be bound to a reference.
  written_and_escapes,
  escapes,
};

/// What the name at `path` does to its variable. In doubt, it escapes.
Use use_of(const Variable& variable, const Path& path, Fate fate,
           const References& references, const Scope& scope);

}  // namespace metalloid::msl::loops
