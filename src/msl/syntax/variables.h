#pragma once

#include <vector>

#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// A declaration of variables, cut into its shared type and each declarator.
struct Variables {
  explicit Variables(NodeSpan statement);

  NodeSpan specifiers;
  std::vector<NodeSpan> declarators;
};

/// `*`, `&`, or the parentheses of `(*name)`.
bool is_indirection(const Node& node);

}  // namespace metalloid::msl
