#pragma once

#include <vector>

#include "msl/lower/context.h"

namespace metalloid::msl::loops {

/// `specifiers prefix name bounds initialiser`, as in `const T * p [2] = {}`.
struct Local {
  NodeSpan specifiers;
  NodeSpan prefix;
  NodeSpan name;
  NodeSpan bounds;
  NodeSpan initialiser;

  bool is_reference() const {
    return has_word(prefix, "&") || has_word(prefix, "&&");
  }

  /// The initialiser without its `=` or brackets.
  NodeSpan value() const;
  Nodes as_statement() const;
};

/// Empty unless the statement declares variables in the usual form.
std::vector<Local> locals_of(NodeSpan statement, const Scope& scope);

/// Whether a statement in no such form might still declare something.
bool may_declare(NodeSpan statement, const Scope& scope);

/// Whether it declares a type, a constant or threadgroup storage.
bool is_definition(NodeSpan statement);

/// Whether these are the parentheses of `(T)x`.
bool is_cast(const Node& node, const Scope& scope);

/// Whether the operator at `index` has no left operand.
bool is_unary(NodeSpan nodes, size_t index, const Scope& scope);

}  // namespace metalloid::msl::loops
