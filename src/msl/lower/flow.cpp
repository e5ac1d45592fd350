#include "msl/lower/flow.h"

#include <algorithm>

#include "base/format.h"

namespace metalloid::msl {
namespace {

using Kind = Statement::Kind;

constexpr std::string_view open_flow = "::__rt::Flow __flow;";
constexpr std::string_view open_rejoin = "::__rt::Rejoin __rejoin;";

// Code with a barrier is uniform already, and a thread that leaves it early
// must not wait for those at the barrier.
bool needs_rejoin(const Effects& effects, const Context& context) {
  return context.target == Target::cuda && context.effects.overall().simd &&
         effects.spin && !effects.barrier;
}

void begin_with(Statement& block, std::string_view text) {
  block.children.insert(block.children.begin(), {Kind::simple, code(text)});
}

void mark_parts(Statement& statement) {
  if (statement.kind == Kind::loop) {
    begin_with(statement.children[0], "::__rt::Turn __turn(__flow);");
    return;
  }
  int number = 0;
  if (statement.kind == Kind::branch) {
    for (Statement& arm : statement.children) {
      begin_with(arm, formatted("::__rt::Arm<{}> __arm(__flow);", ++number));
    }
    return;
  }
  for (Statement& child : statement.children[0].children) {
    if (child.kind == Kind::label) {
      append(child.head,
             code(formatted("::__rt::enter_case<{}>(__flow);", ++number)));
    }
  }
}

Effects mark(Statement& statement, const Context& context) {
  Effects effects = context.effects.of(statement.head);
  effects |= context.effects.of(statement.tail);
  for (Statement& child : statement.children) {
    effects |= mark(child, context);
  }
  const bool is_loop = statement.kind == Kind::loop;
  if ((statement.children.empty() || statement.kind == Kind::block) ||
      at(statement.head, 1).is("constexpr")) {
    return effects;
  }
  if (is_loop && needs_rejoin(effects, context)) {
    begin_with(statement.children[0], open_rejoin);
  }
  effects.spin = effects.spin || (is_loop && effects.shared_access);
  const bool rejoins = needs_rejoin(effects, context);
  if (effects.simd) {
    mark_parts(statement);
  }
  if (effects.simd || rejoins) {
    Statement block{Kind::block};
    block.children.push_back(std::move(statement));
    begin_with(block, formatted("{} {}", rejoins ? open_rejoin : "",
                                effects.simd ? open_flow : ""));
    statement = std::move(block);
  }
  return effects;
}

bool has_return(const Statement& statement) {
  return at(statement.head, 0).is("return") ||
         std::ranges::any_of(statement.children, has_return);
}

}  // namespace

void mark_flow(Statement& body, const Context& context) {
  if (!context.effects.overall().simd) {
    return;
  }
  const Effects effects = mark(body, context);
  const bool returns_early =
      std::ranges::any_of(body.children, [](const Statement& child) {
        return child.kind != Kind::simple && has_return(child);
      });
  if (returns_early && effects.simd) {
    begin_with(body, open_flow);
  }
  if (returns_early && needs_rejoin(effects, context)) {
    begin_with(body, open_rejoin);
  }
}

bool needs_flow(NodeSpan conditional_part, const Context& context) {
  if (!context.effects.overall().simd) {
    return false;
  }
  const Effects effects = context.effects.of(conditional_part);
  const bool has_call =
      std::ranges::any_of(conditional_part, [](const Node& node) {
        return node.is(Group::parens) || node.is(Group::brackets);
      });
  return has_call && (effects.simd || needs_rejoin(effects, context));
}

Nodes in_flow(NodeSpan expression, const Context& context) {
  const bool rejoins = needs_rejoin(context.effects.of(expression), context);
  return code(formatted("[&] {{ {} {} return $; }}()",
                        rejoins ? open_rejoin : "", open_flow),
              {expression});
}

Nodes in_arm(int number, NodeSpan part) {
  return code(formatted("((void)::__rt::Arm<{}>(__flow), $)", number), {part});
}

}  // namespace metalloid::msl
