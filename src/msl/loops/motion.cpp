#include "msl/loops/motion.h"

#include <algorithm>

#include "base/numerals.h"
#include "msl/loops/locals.h"
#include "msl/lower/expressions.h"

namespace metalloid::msl::loops {
namespace {

using Storage = Variable::Storage;

constexpr int64_t max_stride = 1 << 20;

bool holds_any_position(NodeSpan type) {
  return !type.empty() && std::ranges::all_of(type, [](const Node& node) {
    return node.is_any({"const", "auto", "int", "unsigned", "uint", "long",
                        "ulong", "size_t", "int32_t", "uint32_t", "int64_t",
                        "uint64_t"});
  });
}

/// The operand of parentheses or of a widening cast; else the expression.
NodeSpan unwrapped(NodeSpan expression) {
  const NodeSpan nodes = without_parentheses(expression);
  const Node& first = at(nodes, 0);
  if ((nodes.size() == 2 && holds_any_position(nodes.first(1))) ||
      (nodes.size() == 3 && first.is("static_cast") &&
       holds_any_position(nodes[1].children))) {
    return unwrapped(nodes.back().children);
  }
  const bool has_one_operand =
      nodes.size() == 2 || (nodes.size() == 4 && nodes[2].is("."));
  return has_one_operand && holds_any_position(first.children)
             ? unwrapped(nodes.subspan(1))
             : nodes;
}

bool selects(NodeSpan nodes, size_t index,
             std::initializer_list<std::string_view> components) {
  return at(nodes, index + 1).is(".") &&
         at(nodes, index + 2).is_any(components);
}

/// Whether it is `v` or `v.x`.
bool is_first_component(NodeSpan nodes) {
  return nodes.size() == 1 || (nodes.size() == 3 && selects(nodes, 0, {"x"}));
}

}  // namespace

Motion::Motion(const Body& body) : body_(body) {
  for (const Variable& variable : body.variables) {
    Known known = known_of(variable);
    // Any other pointer may hold an address of which the launch knows nothing.
    if (variable.shape != Variable::Shape::pointer ||
        (!variable.is_reassigned && !variable.escapes &&
         (variable.specifiers.empty() ||
          points_within_bounds(variable.initial_value)))) {
      known.bounded_subscripts = variable.rank;
    }
    known_[&variable] = known;
  }
}

bool Motion::points_within_bounds(NodeSpan value) const {
  const Node& first = at(value, 0);
  if (has_word(value, "?") || has_word(value, ",")) {
    return false;
  }
  if (first.text.ends_with("_cast") && value.size() > 2) {
    return points_within_bounds(value.subspan(2));
  }
  if (is_cast(first, body_.scope)) {
    return points_within_bounds(value.subspan(1));
  }
  if (first.is("&")) {
    return value.size() == 3 && bounded_subscripts(value[1]) > 0;
  }
  return (value.size() == 1 || at(value, 1).is_any({"+", "-"})) &&
         (bounded_subscripts(first) > 0 ||
          (first.is(Group::parens) && points_within_bounds(first.children)));
}

Motion::Known Motion::known_of(const Variable& variable) const {
  if (variable.is_uniform) {
    const bool is_fixed = variable.is_plain() || variable.is_constant;
    return {.is_still = is_fixed, .stride = 0};
  }
  const bool is_fixed =
      variable.storage == Storage::replayed && variable.writers.empty();
  if (variable.is_position) {
    return {.is_position = is_fixed, .stride = 1};
  }
  if (variable.storage == Storage::stored || variable.specifiers.empty()) {
    return {};
  }
  const NodeSpan value = variable.initial_value;
  return {.is_still = is_fixed && !value.empty() && names_only_still(value),
          .is_position = is_fixed && holds_any_position(variable.specifiers) &&
                         is_position(value),
          .stride = stride_of(value)};
}

Motion::Known Motion::known_at(const Node& node) const {
  const auto found = known_.find(body_.variable_at(node));
  return found == known_.end() ? Known{} : found->second;
}

bool Motion::names_only_still(NodeSpan all) const {
  bool result = true;
  for_each_node(all, [&](NodeSpan nodes, size_t i) {
    if (const Variable* variable = body_.variable_at(nodes[i])) {
      const Known known = known_at(nodes[i]);
      result = result &&
               (known.is_still || (known.is_position && variable->is_position &&
                                   selects(nodes, i, {"y", "z"})));
    }
  });
  return result;
}

bool Motion::is_still(NodeSpan expression) const {
  bool is_closed = !expression.empty();
  for_each_node(expression, [&](NodeSpan nodes, size_t i) {
    const Node& node = nodes[i];
    const bool calls = node.is_name() && !body_.scope.is_type(node) &&
                       (at(nodes, i + 1).is(Group::parens) ||
                        at(nodes, i + 1).is(Group::angles));
    is_closed = is_closed && !calls && !is_assignment(node) &&
                !node.is(Group::brackets) && !node.is(Group::braces) &&
                !node.is_any({"++", "--", "->", "__me"}) &&
                !(node.is("*") && is_unary(nodes, i, body_.scope));
  });
  return is_closed && names_only_still(expression);
}

bool Motion::is_position(NodeSpan expression) const {
  const NodeSpan nodes = unwrapped(expression);
  return is_first_component(nodes) && known_at(nodes[0]).is_position;
}

bool Motion::names_no_motion(NodeSpan all) const {
  bool result = true;
  for_each_node(all, [&](NodeSpan nodes, size_t i) {
    result = result &&
             (body_.variable_at(nodes[i]) == nullptr ||
              known_at(nodes[i]).stride == 0 ||
              (known_at(nodes[i]).stride && selects(nodes, i, {"y", "z"})));
  });
  return result;
}

std::optional<int64_t> Motion::stride_of_factor(NodeSpan factor) const {
  if (names_no_motion(factor)) {
    return 0;
  }
  const NodeSpan inner = unwrapped(factor);
  if (inner.data() != factor.data()) {
    return stride_of(inner);
  }
  return is_first_component(factor) ? known_at(factor[0]).stride : std::nullopt;
}

std::optional<int64_t> Motion::stride_of_product(NodeSpan term) const {
  if (names_no_motion(term)) {
    return 0;
  }
  int64_t stride = 1;
  int moving = 0;
  for (size_t start = 0; start < term.size();) {
    const size_t end = find_word(term, "*", start);
    const NodeSpan factor = term.subspan(start, end - start);
    std::optional<int64_t> scale = stride_of_factor(factor);
    if (scale == 0) {
      const std::string_view text =
          factor.size() == 1 ? factor[0].text.c_str() : "";
      scale = parse_unsigned(text.substr(0, text.find_first_of("uU")));
    } else {
      ++moving;
    }
    if (!scale || moving > 1 || *scale > max_stride || *scale < -max_stride) {
      return std::nullopt;
    }
    stride = std::clamp(stride * *scale, -max_stride, max_stride);
    start = end + 1;
  }
  return stride;
}

std::optional<int64_t> Motion::stride_of(NodeSpan expression) const {
  int64_t total = 0;
  size_t start = 0;
  for (size_t end = 0; end <= expression.size(); ++end) {
    if (end < expression.size() && !expression[end].is_any({"+", "-"})) {
      continue;
    }
    const auto term = stride_of_product(expression.subspan(start, end - start));
    if (!term) {
      return std::nullopt;
    }
    total += at(expression, start - 1).is("-") ? -*term : *term;
    start = end + 1;
  }
  return total;
}

}  // namespace metalloid::msl::loops
