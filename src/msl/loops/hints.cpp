#include "msl/loops/hints.h"

#include "base/format.h"

namespace metalloid::msl::loops {
namespace {

// prelude/cpu/crew.h relies on this bound.
constexpr int64_t max_hinted_stride = 16;

/// Whether an atomic function's first argument points into threadgroup memory.
bool is_in_group(NodeSpan pointer, const Body& body) {
  const NodeSpan type = at(pointer, 0).children;
  const Variable* variable =
      body.variable_at(at(pointer, at(pointer, 0).is("&") ? 1 : 0));
  return !has_word(pointer, "?") &&
         ((variable != nullptr && variable->is_threadgroup_atomic) ||
          (has_word(type, "threadgroup") &&
           find_word(type, "*") == type.size() - 1));
}

}  // namespace

Nodes Hints::add_to(NodeSpan nodes) {
  Nodes result;
  size_t subscripts = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const Node& before = at(nodes, i - 1);
    if (node.children.empty() || is_lambda_body(nodes, i)) {
      subscripts = before.is("&") ? 0 : motion_.bounded_subscripts(node);
      result.push_back(node);
      continue;
    }
    Nodes inside = add_to(node.children);
    subscripts = node.is(Group::brackets) ? subscripts : 0;
    if (subscripts > 0) {
      --subscripts;
      const int64_t stride = motion_.stride_of(node.children).value_or(0);
      if (stride > 0 && stride <= max_hinted_stride) {
        inside = code(formatted("::__rt::along(($), __me.step * {})", stride),
                      {inside});
        moves_subscripts_ = true;
      }
    } else if (before.text.starts_with("atomic_") &&
               before.text.ends_with("_explicit") &&
               body_.scope.context().source.named(before.text).empty() &&
               is_in_group(split_at_commas(node.children)[0], body_)) {
      append(inside, code(", __ml::Unshared()"));
    }
    result.push_back({.children = std::move(inside),
                      .location = node.location,
                      .group = node.group,
                      .follows_space = node.follows_space});
  }
  return result;
}

}  // namespace metalloid::msl::loops
