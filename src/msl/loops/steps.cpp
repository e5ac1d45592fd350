#include "msl/loops/steps.h"

#include <algorithm>

#include "base/format.h"
#include "msl/loops/locals.h"
#include "msl/lower/expressions.h"
#include "msl/lower/flow.h"

namespace metalloid::msl::loops {
namespace {

using Kind = Step::Kind;
using Steps = std::vector<Step>;

Location location_of(NodeSpan nodes) {
  const auto found = std::ranges::find_if_not(nodes, &Node::is_generated);
  return found == nodes.end() ? Location{} : found->location;
}

Step step_of(Kind kind, Nodes head) {
  const Location location = location_of(head);
  return {.kind = kind,
          .statement = {Statement::Kind::simple, std::move(head)},
          .location = location};
}

NodeSpan without_namespace(NodeSpan nodes) {
  return at(nodes, 0).is("metal") && at(nodes, 1).is("::") ? nodes.subspan(2)
                                                           : nodes;
}

bool changes_state(const Node& node) {
  return node.is_any({"++", "--"}) || is_assignment(node);
}

/// The nodes that could be an `f<T>(x)` at the end.
NodeSpan last_call(NodeSpan nodes) {
  return nodes.last(std::min<size_t>(nodes.size(), 3));
}

class Cutter {
 public:
  explicit Cutter(const Scope& scope)
      : scope_(scope), context_(scope.context()) {}

  Step block(const Statement& body) {
    Step step{.kind = Kind::block};
    for (const Statement& child : body.children) {
      add(child, step.children);
    }
    return step;
  }

 private:
  bool must_be_cut(const Statement& statement) const {
    const Effects effects = effects_of(statement, context_);
    const Jumps jumps = jumps_of(statement);
    return effects.simd || effects.barrier || jumps.breaks || jumps.continues;
  }

  void add(const Statement& statement, Steps& steps) {
    const Location location = location_of(statement.head);
    if (statement.kind == Statement::Kind::simple) {
      add_simple(statement.head, steps);
    } else if (!must_be_cut(statement)) {
      steps.push_back({.statement = statement, .location = location});
    } else if (statement.kind == Statement::Kind::block) {
      steps.push_back(block(statement));
    } else if (statement.kind == Statement::Kind::branch) {
      Step step = branch(statement.head.back().children, steps);
      step.is_constexpr = has_word(statement.head, "constexpr");
      for (const Statement& arm : statement.children) {
        step.children.push_back(block(arm));
      }
      steps.push_back(std::move(step));
    } else if (statement.kind == Statement::Kind::loop) {
      steps.push_back(loop(statement));
    } else {
      throw Obstacle{location, "threads wait, or leave a loop, in a switch"};
    }
  }

  void add_simple(NodeSpan nodes, Steps& steps) {
    const NodeSpan call = without_namespace(nodes);
    const Node& first = at(call, 0);
    const NodeSpan flags = at(call, 1).children;
    if (first.is_any({"threadgroup_barrier", "simdgroup_barrier"}) &&
        call.size() == 3 && mentions(flags, "mem_flags") &&
        !has_word(flags, ",")) {
      steps.push_back({.kind = first.is("threadgroup_barrier")
                                   ? Kind::group_barrier
                                   : Kind::simd_barrier,
                       .location = first.location});
    } else if (first.is_any({"break", "continue"})) {
      steps.push_back(
          {.kind = first.is("break") ? Kind::leave : Kind::next_turn,
           .location = first.location});
    } else if (const std::vector<Local> locals = locals_of(nodes, scope_);
               locals.size() > 1 && !has_word(nodes, "typedef")) {
      for (const Local& local : locals) {
        add_simple(local.as_statement(), steps);
      }
    } else if (!first.is(";")) {
      Nodes rest = without_exchanges(nodes, steps);
      const Kind kind = is_definition(rest) ? Kind::definition : Kind::work;
      steps.push_back(step_of(kind, std::move(rest)));
    }
  }

  Step branch(NodeSpan condition, Steps& before) {
    if (has_word(condition, ";") ||
        (has_word(condition, "=") && may_declare(condition, scope_))) {
      throw Obstacle{location_of(condition),
                     "threads wait under a condition that declares a variable"};
    }
    return step_of(Kind::branch, without_exchanges(condition, before));
  }

  void add_exit(NodeSpan condition, Steps& steps) {
    if (!condition.empty()) {
      Step exit = branch(condition, steps);
      exit.children = {{.kind = Kind::block},
                       {.kind = Kind::block, .children = {{Kind::leave}}}};
      steps.push_back(std::move(exit));
    }
  }

  void add_expressions(NodeSpan nodes, Steps& steps) {
    const bool is_one = has_word(nodes, "?") || may_declare(nodes, scope_);
    for (const NodeSpan part :
         is_one ? std::vector{nodes} : split_at_commas(nodes)) {
      add_simple(code("$;", {part}), steps);
    }
  }

  /// A block that holds what a `for` declares, and then the loop.
  Step loop(const Statement& statement) {
    Step outer{.kind = Kind::block};
    Step body{.kind = Kind::block};
    Step tail{.kind = Kind::block};
    const NodeSpan header = statement.head.back().children;
    if (!statement.tail.empty()) {
      add_exit(at(statement.tail, 1).children, tail.children);
    } else if (!has_word(statement.head, "for")) {
      add_exit(header, body.children);
    } else {
      const size_t first = find_word(header, ";");
      const size_t second = find_word(header, ";", first + 1);
      if (second == header.size()) {
        throw Obstacle{location_of(header), "threads wait in a range loop"};
      }
      add_expressions(header.first(first), outer.children);
      add_exit(header.subspan(first + 1, second - first - 1), body.children);
      add_expressions(header.subspan(second + 1), tail.children);
    }
    body.children.push_back(block(statement.children[0]));
    Step& loop = outer.children.emplace_back(
        Step{.kind = Kind::loop, .location = location_of(statement.head)});
    loop.children.push_back(std::move(body));
    loop.children.push_back(std::move(tail));
    return outer;
  }

  Nodes without_exchanges(NodeSpan nodes, Steps& before) {
    const Effects effects = context_.effects.of(nodes);
    if (!effects.simd && !effects.barrier) {
      return copy_of(nodes);
    }
    // The right side of an assignment is evaluated first.
    size_t split = std::ranges::find_if(nodes, is_assignment) - nodes.begin();
    const NodeSpan left = nodes.first(split);
    split = split == nodes.size() || has_word(left, "?") || has_word(left, ",")
                ? 0
                : split + 1;
    is_first_ = true;
    Nodes rest = copy_of(nodes.first(split));
    append(rest, extract(nodes.subspan(split), false, before));
    const Effects left_over = context_.effects.of(rest);
    if (left_over.simd || left_over.barrier) {
      throw Obstacle{location_of(nodes),
                     "a barrier or SIMD operation cannot be moved out of its "
                     "expression"};
    }
    return rest;
  }

  /// The library has a form for loops of each operation that can be split.
  bool has_form_for_loops(const Node& name) const {
    return std::ranges::any_of(
        context_.library.named(name.text),
        [](const Item* item) { return item->scope == "__across::"; });
  }

  /// Moves SIMD operations out for as long as nothing else had to come first.
  Nodes extract(NodeSpan nodes, bool is_arguments, Steps& before) {
    Nodes result;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const NodeSpan call = without_namespace(nodes.subspan(i));
      const Node& previous = at(nodes, i - 1);
      if (is_first_ && has_form_for_loops(at(call, 0)) &&
          at(call, 1).is(Group::parens) &&
          !previous.is_any({".", "->", "::"})) {
        const Nodes arguments = extract(call[1].children, true, before);
        append(result, exchange(call[0], arguments, before));
        i = nodes.size() - call.size() + 1;
        continue;
      }
      const Node& node = nodes[i];
      is_first_ = is_first_ && !is_lambda_body(nodes, i) &&
                  !node.is_any({"sizeof", "decltype"});
      Node& copy = result.emplace_back(node);
      copy.children =
          extract(node.children,
                  !node.is(Group::parens) || previous.is_identifier() ||
                      previous.is(Group::angles),
                  before);
      is_first_ = is_first_ && !changes_state(node) &&
                  !node.is_any({"?", "&&", "||", "and", "or"}) &&
                  (is_arguments || !node.is(",")) &&
                  !(node.is(Group::parens) &&
                    context_.effects.of(last_call(result)).mutation);
    }
    return result;
  }

  Nodes exchange(const Node& operation, NodeSpan arguments, Steps& before) {
    const Effects effects = context_.effects.of(arguments);
    if (effects.simd || effects.barrier) {
      return code("$($)", {only(operation), arguments});
    }
    const Nodes name = code(formatted("__operands{}", ++exchanges_));
    before.push_back(step_of(
        Kind::work,
        code(arguments.empty() ? "auto $ = __across::$(__me.lane() $);"
                               : "auto $ = __across::$(__me.lane(), $);",
             {name, only(operation), arguments})));
    before.push_back(step_of(Kind::exchange, name));
    return code("$.outcome()", {name});
  }

  const Scope& scope_;
  const Context& context_;
  int exchanges_ = 0;

  /// So far the expression has changed nothing, and skipped nothing.
  bool is_first_ = true;
};

}  // namespace

Step steps_of(const Node& body, const Scope& scope) {
  return Cutter(scope).block(parse_block(body.children));
}

}  // namespace metalloid::msl::loops
