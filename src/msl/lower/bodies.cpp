#include "msl/lower/bodies.h"

#include <algorithm>

#include "msl/lower/expressions.h"
#include "msl/lower/flow.h"
#include "msl/lower/threadgroup.h"
#include "msl/syntax/nesting.h"
#include "msl/syntax/statements.h"

namespace metalloid::msl {
namespace {

using Kind = Statement::Kind;

/// `T a[N] = {[0 ... N - 1] = v};` is Clang's alone.
std::optional<Nodes> lower_range_initialiser(NodeSpan nodes) {
  const size_t equals = find_word(nodes, "=");
  const NodeSpan values = at(nodes, equals + 1).children;
  const NodeSpan range = at(values, 0).children;
  const size_t dots = find_word(range, "...");
  if (!at(nodes, equals + 1).is(Group::braces) ||
      !at(values, 0).is(Group::brackets) || !at(values, 1).is("=") ||
      dots == range.size()) {
    return std::nullopt;
  }
  Nodes declaration = copy_of(nodes.first(equals));
  std::erase_if(declaration, [](const Node& node) {
    return node.is_any({"const", "constexpr"});
  });
  return code("$ = {}; for (int __i = $; __i <= $; ++__i) { $[__i] = $; }",
              {declaration, range.first(dots), range.subspan(dots + 1),
               only(at(declaration, declared_name_at(declaration))),
               values.subspan(2)});
}

/// How many nodes at the front define a class or an enum; 0 if none do.
size_t definition_length(NodeSpan nodes) {
  size_t tag = 0;
  while (at(nodes, tag)
             .is_any({"typedef", "static", "const", "constexpr", "thread"})) {
    ++tag;
  }
  if (!at(nodes, tag).is_any({"struct", "class", "union", "enum"})) {
    return 0;
  }
  const size_t body =
      std::ranges::find(nodes, Group::braces, &Node::group) - nodes.begin();
  // `struct S s{...}` defines a variable.
  const bool follows_variable = at(nodes, body - 2).is_name() &&
                                !nodes[body - 1].is("final") &&
                                find_word(nodes, ":") > body;
  return body < find_word(nodes, "=") && !follows_variable ? body + 1 : 0;
}

/// A class inside a function: only its methods hold code to lower.
Nodes lower_local_record(const Declaration& record, const Scope& outer) {
  if (record.members.empty()) {
    return record.nodes;
  }
  const Scope scope = outer.inside(record);
  Nodes body;
  for (const Declaration& member : record.members) {
    if (member.kind == Declaration::Kind::function && member.has_body()) {
      append(body, code(must_inline(scope.context())
                            ? "__attribute__((always_inline)) $"
                            : "$",
                        {member.head()}));
      body.push_back(
          lower_body(member.nodes[member.body_at], scope.inside(member)));
    } else {
      append(body, lower_local_record(member, scope));
    }
  }
  return with_body(record, std::move(body));
}

Nodes lower_simple(NodeSpan nodes, const Scope& scope, bool is_outermost) {
  const Node& first = at(nodes, 0);
  if (const size_t length = definition_length(nodes)) {
    Nodes result;
    for (const Declaration& record :
         scan_declarations(copy_of(nodes.first(length)))) {
      append(result, lower_local_record(record, scope));
    }
    append(result, lower_expressions(nodes.subspan(length), scope));
    return result;
  }
  if (first.is_any({"using", "typedef", "static_assert"})) {
    return copy_of(nodes);
  }
  if (declares_threadgroup_storage(nodes)) {
    return lower_threadgroup_storage(
        has_word(nodes, "=") ? lower_expressions(nodes, scope) : copy_of(nodes),
        is_outermost ? GroupStorage::outermost : GroupStorage::in_block);
  }
  if (has_word(nodes, "constexpr") && !scope.context().has_narrow_floats) {
    return lower_constant_expressions(nodes, scope);
  }
  const std::optional<Nodes> loop = lower_range_initialiser(nodes);
  return lower_expressions(loop ? *loop : nodes, scope);
}

}  // namespace

void lower_statement(Statement& statement, const Scope& scope,
                     bool is_outermost) {
  const NestingLevel level(at(statement.head, 0).location);
  if (statement.kind == Kind::simple) {
    statement.head = lower_simple(statement.head, scope, is_outermost);
  } else if (statement.kind != Kind::label) {
    const bool is_constant = has_word(statement.head, "constexpr");
    for (Nodes* part : {&statement.head, &statement.tail}) {
      for (Node& node : *part) {
        node.children = is_constant
                            ? lower_constant_expressions(node.children, scope)
                            : lower_expressions(node.children, scope);
      }
    }
  }
  for (Statement& child : statement.children) {
    lower_statement(child, scope, false);
  }
}

Node lower_body(const Node& body, const Scope& scope) {
  Statement block = parse_block(body.children);
  for (Statement& statement : block.children) {
    lower_statement(statement, scope, true);
  }
  mark_flow(block, scope.context());
  Node result = std::move(flatten(std::move(block))[0]);
  result.location = body.location;
  return result;
}

}  // namespace metalloid::msl
