#include "msl/lower/expressions.h"

#include <algorithm>
#include <iterator>

#include "base/format.h"
#include "base/numerals.h"
#include "msl/lower/bodies.h"
#include "msl/lower/flow.h"
#include "msl/lower/swizzles.h"
#include "msl/syntax/nesting.h"

namespace metalloid::msl {
namespace {

// Each copies all that is before it.
constexpr int max_swizzles = 64;

bool is_prefix_operator(const Node& node) {
  return node.is_any({"+", "-", "!", "~", "*", "&", "++", "--", "not"});
}

/// The value of a decimal integer literal, if the operand is just that.
std::optional<uint64_t> integer_literal(NodeSpan operand) {
  operand = without_parentheses(operand);
  if (operand.size() != 1 || operand[0].kind != TokenKind::number) {
    return std::nullopt;
  }
  const std::string_view text = operand[0].text;
  return parse_unsigned(text.substr(0, text.find_first_of("uUlL")));
}

bool has_lambda(NodeSpan all) {
  bool found = false;
  for_each_node(all, [&](NodeSpan nodes, size_t i) {
    found = found || is_lambda_body(nodes, i);
  });
  return found;
}

/// The last index that holds one of the words, or the list's size.
size_t last_word(NodeSpan nodes,
                 std::initializer_list<std::string_view> words) {
  for (size_t i = nodes.size(); i-- > 0;) {
    if (nodes[i].is_any(words)) {
      return i;
    }
  }
  return nodes.size();
}

void move_into(Nodes& nodes, Nodes more) {
  std::ranges::move(more, std::back_inserter(nodes));
}

/// Lowered code, and for a `?:` its type, spelt without repeating the code.
struct Lowered {
  Nodes nodes;
  Nodes type;

  Nodes type_or_decltype() const {
    return type.empty() ? code("decltype(($))", {nodes}) : type;
  }
};

class ExpressionLowering {
 public:
  ExpressionLowering(const Scope& scope, bool is_constant)
      : scope_(scope), context_(scope.context()), is_constant_(is_constant) {}

  Nodes list(NodeSpan nodes) {
    Nodes result;
    size_t start = 0;
    int open_questions = 0;
    for (size_t i = 0; i <= nodes.size(); ++i) {
      const Node& node = at(nodes, i);
      open_questions += static_cast<int>(node.is("?")) -
                        static_cast<int>(node.is(":") && open_questions > 0);
      if (i == nodes.size() || node.is_any({";", "return"}) ||
          (node.is(",") && open_questions == 0)) {
        move_into(result, assignment(nodes.subspan(start, i - start)).nodes);
        append(result, nodes.subspan(i, i < nodes.size() ? 1 : 0));
        start = i + 1;
      }
    }
    return result;
  }

 private:
  Lowered assignment(NodeSpan nodes) {
    const NestingLevel level(at(nodes, 0).location);
    if (nodes.size() == 1 && nodes[0].is(Group::parens) &&
        !has_word(nodes[0].children, ",") && has_word(nodes[0].children, "?")) {
      Lowered inner = assignment(nodes[0].children);
      return {code("($)", {inner.nodes}), std::move(inner.type)};
    }
    const auto found = std::ranges::find_if(nodes, [](const Node& node) {
      return node.is("?") || is_assignment(node);
    });
    const size_t split = found - nodes.begin();
    if (split == nodes.size()) {
      return {logical(nodes)};
    }
    if (found->is("?")) {
      return conditional(nodes, split);
    }
    Nodes result = binary(nodes.first(split), true);
    result.push_back(*found);
    move_into(result, right_operand(
                          *found, assignment(nodes.subspan(split + 1)).nodes));
    return {std::move(result)};
  }

  Lowered conditional(NodeSpan nodes, size_t question) {
    size_t colon = question;
    for (int open = 1; open > 0;) {
      if (++colon == nodes.size()) {
        return {copy_of(nodes)};
      }
      open += static_cast<int>(nodes[colon].is("?")) -
              static_cast<int>(nodes[colon].is(":"));
    }
    const NodeSpan middle = nodes.subspan(question + 1, colon - question - 1);
    const Nodes condition = logical(nodes.first(question));
    Lowered first = has_word(middle, ",") ? Lowered{code("($)", {list(middle)})}
                                          : assignment(middle);
    Lowered second = assignment(nodes.subspan(colon + 1));
    Nodes type;
    if (context_.has_narrow_floats && !is_constant_ &&
        !has_lambda(first.nodes) && !has_lambda(second.nodes)) {
      const Nodes a = first.type_or_decltype();
      const Nodes b = second.type_or_decltype();
      first.nodes =
          code("static_cast<__ml::arm_t<$, $> >($)", {a, b, first.nodes});
      second.nodes =
          code("static_cast<__ml::arm_t<$, $> >($)", {b, a, second.nodes});
      type = code("__ml::common_t<$, $>", {a, b});
    }
    if (!is_constant_ && needs_flow(nodes.subspan(question), context_)) {
      return {marked_expression(condition,
                                code("? $ : $", {first.nodes, second.nodes}))};
    }
    return {code("$ ? $ : $", {condition, first.nodes, second.nodes}),
            std::move(type)};
  }

  /// An operand after `&&` or `||` runs in some lanes only.
  Nodes logical(NodeSpan nodes) {
    const NestingLevel level(at(nodes, 0).location);
    size_t split = last_word(nodes, {"||", "or"});
    if (split == nodes.size()) {
      split = last_word(nodes, {"&&", "and"});
    }
    const Node& before = at(nodes, split - 1);
    if (split == nodes.size() || is_constant_ || before.is("auto") ||
        scope_.is_type(before) || !needs_flow(nodes, context_)) {
      return binary(nodes, false);
    }
    const Nodes left = logical(nodes.first(split));
    const Nodes rest = code(
        "$ $", {nodes.subspan(split, 1), logical(nodes.subspan(split + 1))});
    return needs_flow(nodes.subspan(split), context_)
               ? marked_expression(left, rest)
               : code("$ $", {left, rest});
  }

  Nodes right_operand(const Node& operation, Nodes operand) const {
    const std::optional<uint64_t> literal = integer_literal(operand);
    if (is_constant_) {
      return operand;
    }
    if (operation.is_any({"<<", ">>", "<<=", ">>="}) &&
        literal.value_or(32) >= 32) {
      return code("__ml::shift_count($)", {operand});
    }
    const bool is_safe =
        literal ? *literal != 0
                : operand.size() == 1 && operand[0].kind == TokenKind::number;
    if (operation.is_any({"/", "%", "/=", "%="}) &&
        context_.target == Target::cpu && !is_safe) {
      return code("__ml::divisor($)", {operand});
    }
    return operand;
  }

  /// Operands and the operators between them, with no assignment or `?:`.
  Nodes binary(NodeSpan nodes, bool is_assigned) {
    Nodes result;
    bool follows_operand = false;
    for (size_t i = 0; i < nodes.size();) {
      const Node& node = nodes[i];
      if (!follows_operand || node.kind != TokenKind::punctuator) {
        move_into(result, unary(nodes, i, is_assigned, follows_operand));
        follows_operand = true;
        continue;
      }
      result.push_back(nodes[i++]);
      follows_operand = false;
      const bool is_shift = node.is_any({"<<", ">>"});
      if ((is_shift || node.is_any({"/", "%"})) && i < nodes.size() &&
          !nodes[i].is("...")) {
        const size_t start = i;
        Nodes operand = unary(nodes, i, false, false);
        while (is_shift && at(nodes, i).is_any({"+", "-", "*", "/", "%"})) {
          const Node& tighter = nodes[i++];
          operand.push_back(tighter);
          move_into(operand,
                    right_operand(tighter, unary(nodes, i, false, false)));
        }
        // After an unknown template, `>>` may be closing its arguments.
        const bool is_operand = nodes[start].kind != TokenKind::punctuator ||
                                is_prefix_operator(nodes[start]);
        move_into(result, is_operand ? right_operand(node, std::move(operand))
                                     : std::move(operand));
        follows_operand = true;
      }
    }
    return result;
  }

  bool is_type_id(NodeSpan nodes) const {
    bool has_type = false;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Node& node = nodes[i];
      if (at(nodes, i + 1).is("::") || node.is_address_space() ||
          node.is(Group::angles) || node.is_any({"const", "volatile", "::"}) ||
          (has_type && (node.is_any({"*", "&"}) || node.is(Group::brackets)))) {
        continue;
      }
      if (node.is_any({"typename", "decltype"})) {
        return node.is("typename") || nodes.size() == 2;
      }
      if (!scope_.is_type(node)) {
        return false;
      }
      has_type = true;
    }
    return has_type;
  }

  bool starts_cast(NodeSpan nodes, size_t i) const {
    const Node& next = at(nodes, i + 1);
    if (!nodes[i].is(Group::parens) || nodes[i].children.empty() ||
        next.is_any({"and", "or"})) {
      return false;
    }
    return next.is_identifier() || next.kind == TokenKind::number ||
           next.kind == TokenKind::character ||
           ((next.is(Group::parens) || is_prefix_operator(next)) &&
            is_type_id(nodes[i].children));
  }

  bool may_saturate(NodeSpan type, NodeSpan operand) const {
    const Node& last = at(type, type.size() - 1);
    return !operand.empty() && !integer_literal(operand) &&
           !operand.back().is("...") && !operand[0].is(Group::braces) &&
           (scope_.may_be_integer(last) ||
            (last.is_name() && has_word(type, "typename")));
  }

  /// One operand, with its prefixes, casts and suffixes. Moves `i` past it.
  Nodes unary(NodeSpan nodes, size_t& i, bool is_assigned,
              bool follows_operand) {
    const NestingLevel level(at(nodes, i).location);
    Nodes result;
    while (is_prefix_operator(at(nodes, i))) {
      result.push_back(nodes[i++]);
    }
    if (i == nodes.size()) {
      return result;
    }
    if (!starts_cast(nodes, i)) {
      move_into(result, postfix(nodes, i, is_assigned, follows_operand));
      return result;
    }
    const Node& type = nodes[i++];
    Nodes operand = unary(nodes, i, false, false);
    if (may_saturate(type.children, operand)) {
      move_into(result, code("__ml::cast<$>($)", {type.children, operand}));
    } else {
      result.push_back(type);
      move_into(result, std::move(operand));
    }
    return result;
  }

  Node inner(const Node& group) {
    return {.children = list(group.children),
            .location = group.location,
            .group = group.group,
            .follows_space = group.follows_space};
  }

  Nodes primary(NodeSpan nodes, size_t& i, bool follows_operand) {
    const Node& first = nodes[i++];
    const Node& next = at(nodes, i);
    if (first.is(Group::parens) && next.is(Group::braces) &&
        is_type_id(first.children)) {
      ++i;  // NVRTC has no compound literals.
      return code("__type<$>$", {first.children, only(inner(next))});
    }
    if (first.is(Group::brackets)) {
      for (size_t body = i; body < nodes.size(); ++body) {
        if (nodes[body].is(Group::braces)) {
          Nodes lambda = copy_of(nodes.subspan(i - 1, body - i + 1));
          if (must_inline(context_) && lambda.back().is(Group::parens)) {
            append(lambda, code("__attribute__((always_inline))"));
          }
          lambda.push_back(lower_body(nodes[body], scope_));
          i = body + 1;
          return lambda;
        }
      }
    }
    if (!first.is(Group::none)) {
      return {first.is(Group::angles) || first.is(Group::attribute)
                  ? first
                  : inner(first)};
    }
    if (first.is("sizeof") && next.is(Group::parens)) {
      return {first, inner(nodes[i++])};
    }
    if (first.is_any(
            {"alignof", "alignas", "static_assert", "__attribute__"}) &&
        next.is(Group::parens)) {
      return {first, nodes[i++]};
    }
    const bool is_static = first.is("static_cast") && next.is(Group::angles);
    const Node& argument = is_static ? at(nodes, i + 1) : next;
    const NodeSpan type = is_static ? NodeSpan(next.children) : only(first);
    const bool is_declarator =
        !is_static && (follows_operand || at(nodes, i + 1).is(Group::brackets));
    if (argument.is(Group::parens) && !is_declarator &&
        !has_word(argument.children, ",") &&
        may_saturate(type, argument.children)) {
      i += is_static ? 2 : 1;
      return code("__ml::cast<$>$", {type, only(inner(argument))});
    }
    return {first};
  }

  Nodes postfix(NodeSpan nodes, size_t& i, bool is_assigned,
                bool follows_operand) {
    Nodes result = primary(nodes, i, follows_operand);
    int swizzles = 0;
    while (i < nodes.size()) {
      const Node& node = nodes[i];
      if (node.is_any({".", "->"}) && is_swizzle(at(nodes, i + 1)) &&
          !at(nodes, i + 2).is(Group::parens)) {
        if (++swizzles > max_swizzles) {
          throw Fault{node.location,
                      formatted("more than {} swizzles follow each other. Put "
                                "a part in a variable",
                                max_swizzles)};
        }
        const bool is_target = is_assigned && i + 2 == nodes.size();
        result = lower_swizzle(result, node, nodes[i + 1], is_target, context_);
        i += 2;
      } else if (node.is_any({".", "->", "::"}) ||
                 (result.back().is_any({".", "->", "::", "template"}) &&
                  node.is_identifier()) ||
                 node.is(Group::angles) || node.is(Group::attribute) ||
                 node.is_any({"++", "--"})) {
        result.push_back(nodes[i++]);
      } else if (node.is(Group::parens) && !follows_operand) {
        result = call(std::move(result), nodes[i++]);
      } else if (!node.is(Group::none)) {
        result.push_back(inner(nodes[i++]));
      } else {
        break;
      }
    }
    return result;
  }

  /// g++ evaluates arguments from the right, and Metal from the left.
  Nodes call(Nodes callee, const Node& arguments) {
    const auto changes_state = [&](NodeSpan argument) {
      return mentions(argument, "++") || mentions(argument, "--") ||
             context_.effects.of(argument).mutation;
    };
    const std::vector<NodeSpan> each = split_at_commas(arguments.children);
    if (is_constant_ || context_.target != Target::cpu || each.size() < 2 ||
        std::ranges::count_if(each, changes_state) < 2 ||
        has_word(arguments.children, "...")) {
      callee.push_back(inner(arguments));
      return callee;
    }
    Nodes steps;
    Nodes passed;
    for (size_t index = 0; index < each.size(); ++index) {
      append(passed, code(index == 0 ? "" : ","));
      if (changes_state(each[index])) {
        const Nodes name = code(formatted("__argument{}", index));
        append(steps, code("auto&& $ = $;", {name, list(each[index])}));
        append(passed, code("static_cast<decltype($)>($)", {name, name}));
      } else {
        append(passed, list(each[index]));
      }
    }
    return code("[&] { $ return $($); }()", {steps, callee, passed});
  }

  const Scope& scope_;
  const Context& context_;
  bool is_constant_;
};

}  // namespace

bool is_assignment(const Node& node) {
  return node.is_any(
      {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="});
}

NodeSpan without_parentheses(NodeSpan nodes) {
  return nodes.size() == 1 && nodes[0].is(Group::parens)
             ? without_parentheses(nodes[0].children)
             : nodes;
}

Nodes lower_expressions(NodeSpan nodes, const Scope& scope) {
  return ExpressionLowering(scope, false).list(nodes);
}

Nodes lower_constant_expressions(NodeSpan nodes, const Scope& scope) {
  return ExpressionLowering(scope, true).list(nodes);
}

}  // namespace metalloid::msl
