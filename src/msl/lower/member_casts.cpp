#include "msl/lower/member_casts.h"

namespace metalloid::msl {
namespace {

bool is_access(const Node& node) { return node.is_any({".", "->"}); }

bool continues_operand(const Node& node) {
  return is_access(node) || node.is_any({"++", "--", "::"}) ||
         !node.is(Group::none);
}

/// How many nodes at the front are a pointer cast of a member; 0 if none are.
size_t member_cast_length(NodeSpan nodes) {
  const NodeSpan type = at(nodes, 0).children;
  const Node& object = at(nodes, 1);
  if (!at(nodes, 0).is(Group::parens) || !at(type, type.size() - 1).is("*") ||
      !(object.is_name() || object.is("this") || object.is(Group::parens))) {
    return 0;
  }
  size_t end = 2;
  while (true) {
    if (is_access(at(nodes, end)) && at(nodes, end + 1).is_name()) {
      end += 2;
    } else if (at(nodes, end).is(Group::brackets)) {
      ++end;
    } else {
      break;
    }
  }
  const bool ends_in_member =
      is_access(nodes[end - 2]) && !continues_operand(at(nodes, end));
  return ends_in_member ? end : 0;
}

Node loosened(NodeSpan cast) {
  const NodeSpan member = cast.subspan(1);
  const NodeSpan object = member.first(member.size() - 2);
  const Nodes owner =
      code(member[object.size()].is("->") ? "*($)" : "($)", {object});
  return group_of(Group::parens,
                  code("__ml::member_cast<$, decltype($)>($)->value",
                       {cast[0].children, owner, member}));
}

}  // namespace

void loosen_member_casts(Nodes& nodes) {
  for (Node& node : nodes) {
    loosen_member_casts(node.children);
  }
  // A pointer is never a factor, so a `*` before such a cast dereferences it.
  for (size_t i = 0; i + 1 < nodes.size(); ++i) {
    if (!nodes[i].is("*")) {
      continue;
    }
    NodeSpan operand = NodeSpan(nodes).subspan(i + 1);
    size_t length = member_cast_length(operand);
    if (length != 0) {
      operand = operand.first(length);
    } else if (operand[0].is(Group::parens) && !operand[0].children.empty() &&
               !continues_operand(at(operand, 1)) &&
               member_cast_length(operand[0].children) ==
                   operand[0].children.size()) {
      operand = operand[0].children;
      length = 1;
    } else {
      continue;
    }
    nodes[i] = loosened(operand);
    const auto next = nodes.begin() + static_cast<ptrdiff_t>(i) + 1;
    nodes.erase(next, next + static_cast<ptrdiff_t>(length));
  }
}

}  // namespace metalloid::msl
