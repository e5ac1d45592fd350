#include "msl/loops/locals.h"

#include <algorithm>

#include "msl/lower/threadgroup.h"
#include "msl/syntax/variables.h"

namespace metalloid::msl::loops {
namespace {

bool are_specifiers(NodeSpan nodes) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const bool belongs = node.is_identifier() || node.is("::") ||
                         node.is(Group::angles) || node.is(Group::attribute) ||
                         at(nodes, i - 1).is("decltype");
    if (!belongs || node.is_any({"return", "and", "or", "not", "sizeof"})) {
      return false;
    }
  }
  return !nodes.empty();
}

std::optional<Local> local_of(NodeSpan specifiers, NodeSpan declarator) {
  const size_t name =
      std::ranges::find_if(declarator, &Node::is_name) - declarator.begin();
  size_t end = name + 1;
  while (at(declarator, end).is(Group::brackets)) {
    ++end;
  }
  if (end > declarator.size()) {
    return std::nullopt;
  }
  const Local local = {
      specifiers, declarator.first(name), declarator.subspan(name, 1),
      declarator.subspan(name + 1, end - name - 1), declarator.subspan(end)};
  const Node& first = at(local.initialiser, 0);
  const bool is_usual =
      (local.initialiser.empty() || first.is("=") ||
       (local.initialiser.size() == 1 &&
        (first.is(Group::braces) || first.is(Group::parens)))) &&
      std::ranges::all_of(local.prefix, [](const Node& node) {
        return node.is_identifier() || node.is_any({"*", "&", "&&"});
      });
  return is_usual ? std::optional(local) : std::nullopt;
}

}  // namespace

NodeSpan Local::value() const {
  if (initialiser.empty()) {
    return {};
  }
  return initialiser[0].is("=") ? initialiser.subspan(1)
                                : NodeSpan(initialiser[0].children);
}

Nodes Local::as_statement() const {
  return code("$ $ $ $ $;", {specifiers, prefix, name, bounds, initialiser});
}

std::vector<Local> locals_of(NodeSpan statement, const Scope& scope) {
  const Variables variables(statement);
  const NodeSpan specifiers = variables.specifiers;
  // `a * b` and `a & b` have the same form.
  if (!are_specifiers(specifiers) ||
      (specifiers.size() == 1 && specifiers[0].is_name() &&
       !at(variables.declarators[0], 0).is_name() &&
       !scope.is_type(specifiers[0]))) {
    return {};
  }
  std::vector<Local> locals;
  for (const NodeSpan declarator : variables.declarators) {
    const std::optional<Local> local = local_of(specifiers, declarator);
    if (!local) {
      return {};
    }
    locals.push_back(*local);
  }
  return locals;
}

bool may_declare(NodeSpan statement, const Scope& scope) {
  size_t last = 0;
  while (at(statement, last + 1).is("::") ||
         at(statement, last + 1).is(Group::angles) ||
         at(statement, last).is("::")) {
    ++last;
  }
  const Node& first = at(statement, 0);
  const Node& next = at(statement, last + 1);
  const Node& name =
      at(statement, last - (at(statement, last).is(Group::angles) ? 1 : 0));
  if (!first.is_identifier() ||
      first.is_any({"return", "break", "continue", "not", "sizeof",
                    "static_cast", "reinterpret_cast", "const_cast"})) {
    return false;
  }
  return !first.is_name() || (scope.is_type(name) && !next.is(Group::braces)) ||
         next.is_identifier() || next.is_any({"*", "&", "&&", ":"});
}

bool is_definition(NodeSpan statement) {
  const NodeSpan head = statement.first(find_word(statement, "="));
  const bool defines_type =
      at(statement, 0).is_any({"struct", "class", "union", "enum"}) &&
      at(statement, statement.size() - 2).is(Group::braces) &&
      head.size() == statement.size();
  return defines_type || has_word(head, "constexpr") ||
         at(statement, 0).is_any({"using", "typedef", "static_assert"}) ||
         declares_threadgroup_storage(statement);
}

bool is_cast(const Node& node, const Scope& scope) {
  const Node& last = at(node.children, node.children.size() - 1);
  return node.is(Group::parens) &&
         (last.is_any({"*", "&", "&&", "const"}) || last.is_address_space() ||
          last.is(Group::angles) || scope.is_type(last) ||
          at(node.children, 0).is_any({"typename", "decltype"}));
}

bool is_unary(NodeSpan nodes, size_t index, const Scope& scope) {
  const Node& before = at(nodes, index - 1);
  if (before.is(Group::parens)) {
    // `S::name` may be a type.
    const bool is_member =
        at(before.children, before.children.size() - 2).is("::") &&
        !at(nodes, index - 2).is_name();
    return (is_cast(before, scope) || is_member) &&
           !at(nodes, index - 2).is("sizeof");
  }
  return !before.is_name() && before.kind != TokenKind::number &&
         !before.is(Group::brackets);
}

}  // namespace metalloid::msl::loops
