#include "msl/lower/flow.h"

#include <algorithm>

#include "base/format.h"

namespace metalloid::msl {
namespace {

using Kind = Statement::Kind;

/// A thread that is ending must not wait for those at a barrier.
std::string_view exit_of(bool has_jumps, const Effects& effects) {
  if (!has_jumps) {
    return "::__rt::Exit::all_arrive";
  }
  return effects.barrier ? "::__rt::Exit::none_wait"
                         : "::__rt::Exit::some_jump";
}

void surround(Statement& block, std::string_view before,
              std::string_view after) {
  block.children.insert(block.children.begin(), {Kind::simple, code(before)});
  block.children.push_back({Kind::simple, code(after)});
}

Statement block_of(Statement statement) {
  Statement block{Kind::block};
  block.children.push_back(std::move(statement));
  return block;
}

/// The parentheses of an `if` or `switch`, cut where the tested value starts.
struct Header {
  explicit Header(NodeSpan inside) : value(copy_of(inside)) {
    const size_t end = find_word(inside, ";");
    if (end < inside.size()) {
      setup = copy_of(inside.first(end + 1));
      value = copy_of(inside.subspan(end + 1));
    } else if (const size_t equals = find_word(inside, "=");
               equals < inside.size() &&
               declared_name_at(inside) == equals - 1 &&
               inside[0].is_identifier() &&
               !inside[equals - 2].is_any({".", "->"})) {
      setup = code("$;", {inside});
      value = {inside[equals - 1]};
    }
  }

  Nodes setup;
  Nodes value;
};

/// Turns a `switch` into a branch for each label, so that lanes which fall
/// through meet those that jump there. A `break` still leaves a `switch`.
Statement as_branches(Statement selection) {
  const Header header(selection.head.back().children);
  Nodes choices;
  Statement branches{Kind::block};
  std::vector<Statement>* current = &branches.children;
  int label = 0;
  for (Statement& child : selection.children[0].children) {
    if (child.kind != Kind::label) {
      current->push_back(std::move(child));
      continue;
    }
    append(choices,
           code(formatted("$ __label = {}; break;", ++label), {child.head}));
    branches.children.push_back(
        {Kind::branch,
         code(formatted("if (__label != 0 && __label <= {})", label)),
         {{Kind::block}}});
    current = &branches.children.back().children[0].children;
  }
  Statement result{Kind::block};
  result.children.push_back(
      {Kind::simple, code("$ int __label = 0; switch ($) { $ }",
                          {header.setup, header.value, choices})});
  result.children.push_back(
      {Kind::selection, code("switch (0) default:"), {std::move(branches)}});
  return result;
}

void mark_loop_condition(Statement& loop) {
  const bool is_do = !loop.tail.empty();
  Nodes& inside =
      is_do ? loop.tail[std::min<size_t>(1, loop.tail.size() - 1)].children
            : loop.head.back().children;
  const NodeSpan parts = inside;
  if (!has_word(loop.head, "for")) {
    inside = code("__flow.stay(bool(($)))", {parts});
    return;
  }
  const size_t first = find_word(parts, ";") + 1;
  const size_t second = find_word(parts, ";", first);
  if (first < second && second < parts.size()) {
    inside = code("$ __flow.stay(bool(($))) $",
                  {parts.first(first), parts.subspan(first, second - first),
                   parts.subspan(second)});
  }
}

void mark_continues(Statement& statement) {
  if (at(statement.head, 0).is("continue")) {
    statement.head = code("__turn.arrive(); $", {statement.head});
  } else if (statement.kind != Kind::loop) {
    std::ranges::for_each(statement.children, mark_continues);
  }
}

/// Replaces each statement that is a plain call of threadgroup_barrier.
void call_lanes_to_barriers(Statement& statement) {
  const NodeSpan head = statement.head;
  const size_t name = find_word(head, "threadgroup_barrier");
  const auto is_qualifier = [](const Node& node) {
    return node.is_any({"::", "metal", "__msl"});
  };
  if (name + 3 == head.size() && !has_word(head[name + 1].children, ",") &&
      std::ranges::all_of(head.first(name), is_qualifier)) {
    statement.head = code("::__rt::barrier_in_branch();");
  }
  std::ranges::for_each(statement.children, call_lanes_to_barriers);
}

/// Lets the lanes that pass a branch by stand in at the barriers inside it.
/// A barrier in a called function cannot call them, so that branch is left.
void mark_barriers(Statement& branch, const Context& context) {
  Statement marked = branch;
  call_lanes_to_barriers(marked);
  if (!effects_of(marked, context).barrier) {
    branch = block_of(std::move(marked));
    branch.children.push_back({Kind::simple, code("::__rt::stand_by();")});
  }
}

void mark(Statement& statement, const Context& context);

void mark_children(Statement& statement, const Context& context) {
  for (Statement& child : statement.children) {
    mark(child, context);
  }
}

/// Marks the inside of a branch or loop that holds SIMD operations.
void mark_parts(Statement& statement, const Effects& effects,
                const Context& context) {
  const Jumps from_body = jumps_of(statement.children[0]);
  mark_children(statement, context);
  if (statement.kind == Kind::branch) {
    Nodes& inside = statement.head.back().children;
    const Header header(inside);
    inside = code("$ __flow.branch(bool(($)))", {header.setup, header.value});
  } else if (statement.kind == Kind::loop) {
    mark_loop_condition(statement);
    mark_continues(statement.children[0]);
    surround(statement.children[0],
             formatted("::__rt::Turn __turn(__flow, {});",
                       exit_of(from_body.returns || from_body.breaks, effects)),
             "__turn.arrive();");
  }
}

void mark(Statement& statement, const Context& context) {
  if (statement.kind == Kind::block || at(statement.head, 1).is("constexpr")) {
    mark_children(statement, context);
    return;
  }
  if (statement.children.empty()) {
    return;
  }
  const Effects effects = effects_of(statement, context);
  const bool has_jumps = jumps_of(statement).any();
  if (!effects.simd && (!has_jumps || context.target == Target::cpu)) {
    if (effects.barrier && statement.kind == Kind::branch &&
        context.target == Target::cuda) {
      mark_barriers(statement, context);
    }
    return;
  }
  if (effects.simd && statement.kind == Kind::selection) {
    statement = as_branches(std::move(statement));
    mark_children(statement.children.back(), context);
  } else if (effects.simd) {
    mark_parts(statement, effects, context);
  }
  statement = block_of(std::move(statement));
  surround(statement,
           formatted("::__rt::Flow __flow({});", exit_of(has_jumps, effects)),
           "__flow.arrive();");
}

}  // namespace

Jumps jumps_of(const Statement& statement) {
  const Node& first = at(statement.head, 0);
  Jumps jumps{first.is("return"), first.is("break"), first.is("continue")};
  for (const Statement& child : statement.children) {
    const Jumps inner = jumps_of(child);
    jumps = {jumps.returns || inner.returns, jumps.breaks || inner.breaks,
             jumps.continues || inner.continues};
  }
  const bool is_loop = statement.kind == Kind::loop;
  jumps.breaks = jumps.breaks && !is_loop && statement.kind != Kind::selection;
  jumps.continues = jumps.continues && !is_loop;
  return jumps;
}

Effects effects_of(const Statement& statement, const Context& context) {
  Effects effects = context.effects.of(statement.head);
  effects |= context.effects.of(statement.tail);
  for (const Statement& child : statement.children) {
    effects |= effects_of(child, context);
  }
  return effects;
}

void mark_flow(Statement& body, const Context& context) {
  if (!context.effects.overall().simd || !effects_of(body, context).simd) {
    return;
  }
  const bool returns_early =
      std::ranges::any_of(body.children, [](const Statement& child) {
        return child.kind != Kind::simple && jumps_of(child).returns;
      });
  mark_children(body, context);
  if (returns_early) {
    surround(body, "::__rt::Flow __flow(::__rt::Exit::all_arrive);", "");
  }
}

bool needs_flow(NodeSpan conditional_part, const Context& context) {
  return context.effects.overall().simd &&
         context.effects.of(conditional_part).simd &&
         std::ranges::any_of(conditional_part, [](const Node& node) {
           return node.is(Group::parens) || node.is(Group::brackets);
         });
}

Nodes marked_expression(NodeSpan condition, NodeSpan rest) {
  return code(
      "[&]() __attribute__((always_inline)) {"
      " ::__rt::Flow __flow(::__rt::Exit::all_arrive);"
      " return __flow.branch(bool(($))) $; }()",
      {condition, rest});
}

}  // namespace metalloid::msl
