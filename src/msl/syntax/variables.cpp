#include "msl/syntax/variables.h"

#include <algorithm>

#include "msl/syntax/declarations.h"

namespace metalloid::msl {

Variables::Variables(NodeSpan statement)
    : declarators(split_at_commas(statement.first(find_word(statement, ";")))) {
  if (declarators.empty()) {
    return;
  }
  const NodeSpan first = declarators[0];
  const size_t start = std::min<size_t>(
      declared_name_at(first),
      std::ranges::find_if(first, is_indirection) - first.begin());
  specifiers = first.first(start);
  declarators[0] = first.subspan(start);
}

bool is_indirection(const Node& node) {
  return node.is_any({"*", "&", "&&"}) ||
         (node.is(Group::parens) && at(node.children, 0).is_any({"*", "&"}));
}

}  // namespace metalloid::msl
