#include "msl/loops/guard.h"

#include <algorithm>

#include "msl/lower/expressions.h"

namespace metalloid::msl::loops {
namespace {

bool is_comparison(const Node& node) {
  return node.is_any({"<", "<=", ">", ">=", "==", "!="});
}

bool binds_more_loosely_than_comparison(const Node& node) {
  return is_assignment(node) ||
         node.is_any({"&", "|", "^", "&&", "||", "and", "or", "?", ",", ";"});
}

class GuardFinder {
 public:
  GuardFinder(const Body& body, const Motion& motion)
      : body_(body), motion_(motion) {}

  std::optional<Guard> find(NodeSpan condition) {
    const bool has_or = has_word(condition, "||");
    guard_ = {code("true"), code("true"), has_or};
    size_t start = 0;
    while (start < condition.size()) {
      const size_t end = find_word(condition, has_or ? "||" : "&&", start);
      if (!add(condition.subspan(start, end - start))) {
        break;
      }
      start = end + 1;
    }
    guard_.rest = condition.subspan(std::min(start, condition.size()));
    return has_motion_ ? std::optional(guard_) : std::nullopt;
  }

 private:
  bool add(NodeSpan written) {
    const NodeSpan test = without_parentheses(written);
    if (motion_.is_still(test)) {
      add_to(guard_.falling, test);
      return true;
    }
    const bool is_reduced = test.size() == 2 &&
                            test[0].is_any({"any", "all"}) &&
                            context().source.named(test[0].text).empty();
    const NodeSpan sides = is_reduced ? NodeSpan(test[1].children) : test;
    if (std::ranges::count_if(sides, is_comparison) != 1 ||
        std::ranges::any_of(sides, binds_more_loosely_than_comparison)) {
      return false;
    }
    const size_t sign =
        std::ranges::find_if(sides, is_comparison) - sides.begin();
    const NodeSpan left = sides.first(sign);
    const NodeSpan right = sides.subspan(sign + 1);
    const bool is_left = motion_.is_position(left) && motion_.is_still(right);
    if (!is_left && !(motion_.is_position(right) && motion_.is_still(left))) {
      return false;
    }
    if (sides[sign].is_any({"==", "!="})) {
      if (is_reduced || sides[sign].is("!=") != guard_.is_negated) {
        return false;
      }
      const NodeSpan position = is_left ? left : right;
      const NodeSpan bound = is_left ? right : left;
      append(guard_.rising, code("&& $ >= $", {position, bound}));
      append(guard_.falling, code("&& $ <= $", {position, bound}));
      note_inputs(test);
    } else {
      const bool rises = sides[sign].text.starts_with('>') == is_left;
      add_to(rises != guard_.is_negated ? guard_.rising : guard_.falling, test);
    }
    has_motion_ = true;
    return true;
  }

  void add_to(Nodes& tests, NodeSpan test) {
    append(tests, code(guard_.is_negated ? "&& !($)" : "&& ($)", {test}));
    note_inputs(test);
  }

  void note_inputs(NodeSpan test) {
    for_each_node(test, [&](NodeSpan nodes, size_t i) {
      if (const Variable* variable = body_.variable_at(nodes[i])) {
        guard_.inputs.push_back(variable);
      }
    });
  }

  const Context& context() const { return body_.scope.context(); }

  const Body& body_;
  const Motion& motion_;
  Guard guard_;
  bool has_motion_ = false;
};

}  // namespace

std::optional<Guard> guard_of(const Statement& statement, const Body& body,
                              const Motion& motion) {
  if (statement.kind != Statement::Kind::branch || statement.head.size() != 2 ||
      body.references.has_operators()) {
    return std::nullopt;
  }
  const NodeSpan condition = without_parentheses(statement.head[1].children);
  const bool is_chain = std::ranges::none_of(condition, [](const Node& node) {
    return is_assignment(node) || node.is_any({"?", ",", ";", "and", "or"}) ||
           node.is(Group::angles);
  });
  return is_chain ? GuardFinder(body, motion).find(condition) : std::nullopt;
}

}  // namespace metalloid::msl::loops
