#include "msl/lower/expressions.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "msl/lower/bodies.h"
#include "msl/lower/conversions.h"
#include "msl/lower/flow.h"
#include "msl/lower/order.h"
#include "msl/lower/swizzles.h"
#include "msl/syntax/nesting.h"

namespace metalloid::msl {
namespace {

// Each copies all that is before it.
constexpr size_t max_swizzles = 64;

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

/// Lowered code, and for a `?:` its type, spelt without repeating the code.
struct Lowered {
  Nodes nodes;
  Nodes type;
};

enum class Evaluation : uint8_t {
  at_run_time,
  by_compiler,
  /// Only its type is asked for.
  never,
};

/// What the parts of a statement before a comma have shown it to be.
enum class Form : uint8_t {
  expression,
  declaration,
  /// One with `auto` or `constexpr`.
  converts_nothing,
};

/// The name in `a.f` or `f<T>`.
const Node& name_in(NodeSpan callee) {
  const size_t last = callee.size() - 1;
  return at(callee, at(callee, last).is(Group::angles) ? last - 1 : last);
}

class ExpressionLowering {
 public:
  ExpressionLowering(const Scope& scope, Evaluation evaluation)
      : scope_(scope), context_(scope.context()), evaluation_(evaluation) {}

  Nodes list(NodeSpan nodes) {
    Nodes result;
    size_t start = 0;
    int open_questions = 0;
    Form form = Form::expression;
    for (size_t i = 0; i <= nodes.size(); ++i) {
      const Node& node = at(nodes, i);
      open_questions += static_cast<int>(node.is("?")) -
                        static_cast<int>(node.is(":") && open_questions > 0);
      if (i == nodes.size() || node.is_any({";", "return"}) ||
          (node.is(",") && open_questions == 0)) {
        Nodes part = declarator(nodes.subspan(start, i - start), form);
        if (at(nodes, start - 1).is("return") && !node.is(",")) {
          part =
              converted(integer_result_type(scope_), std::move(part), scope_);
        }
        append(result, std::move(part));
        form = node.is(",") ? form : Form::expression;
        append(result, nodes.subspan(i, i < nodes.size() ? 1 : 0));
        start = i + 1;
      }
    }
    return result;
  }

  /// The `(a, b)` of `T name(a, b)`, or of a member's initialiser.
  Node initialiser(const Node& group, Nodes integer_type) {
    Node result = inner(group);
    if (!group.is(Group::parens)) {
      return result;
    }
    // They may also be the parameters of a function that is being declared.
    const Node& first = at(group.children, 0);
    const bool is_value = !scope_.is_type(first) && !first.is("const") &&
                          !first.is_address_space();
    if (is_value && !has_word(group.children, ",")) {
      result.children = converted(std::move(integer_type),
                                  std::move(result.children), scope_);
    } else if (context_.target == Target::cpu &&
               sequence_arguments({}, group.children, scope_)) {
      result.group = Group::braces;  // These run from the left.
    }
    return result;
  }

 private:
  bool is_constant() const { return evaluation_ == Evaluation::by_compiler; }
  bool runs() const { return evaluation_ == Evaluation::at_run_time; }

  Nodes unevaluated(NodeSpan nodes) const {
    return ExpressionLowering(scope_, runs() ? Evaluation::never : evaluation_)
        .list(nodes);
  }

  /// Nothing if it needs a lambda, which has another type wherever it stands.
  Nodes type_of(NodeSpan written) const {
    if (!runs() || has_lambda(written)) {
      return {};
    }
    const Nodes plain = unevaluated(written);
    return has_lambda(plain) ? Nodes() : code("decltype(($))", {plain});
  }

  Nodes type_of(NodeSpan written, const Lowered& lowered) const {
    if (!lowered.type.empty()) {
      return lowered.type;
    }
    return has_lambda(lowered.nodes) ? type_of(written)
                                     : code("decltype(($))", {lowered.nodes});
  }

  /// A part of a statement, between commas. It may declare a variable.
  Nodes declarator(NodeSpan nodes, Form& form) {
    const NodeSpan head =
        nodes.first(std::ranges::find_if(nodes, is_assignment) - nodes.begin());
    if (has_word(head, "auto") || has_word(head, "constexpr")) {
      form = Form::converts_nothing;
    }
    Nodes lowered;
    if (head.size() == nodes.size() && head.size() > 2 &&
        head.back().is(Group::parens) && head[head.size() - 2].is_name() &&
        scope_.is_type_id(head.first(head.size() - 2))) {
      lowered = copy_of(head.first(head.size() - 1));
      lowered.push_back(
          initialiser(head.back(), integer_type_declared(lowered, scope_)));
    } else {
      lowered = assignment(nodes, form).nodes;
    }
    if (form == Form::expression && !is_object(head, scope_)) {
      form = Form::declaration;
    }
    return lowered;
  }

  /// The type that an assignment converts to, unless that is no integer.
  Nodes integer_target(NodeSpan written, Form form) const {
    if (form == Form::converts_nothing || !runs()) {
      return {};
    }
    if (!is_object(written, scope_)) {
      return integer_type_declared(written, scope_);
    }
    return form == Form::expression || written.size() == 1 ? type_of(written)
                                                           : Nodes();
  }

  bool may_be_bit_field(NodeSpan target) const {
    const NodeSpan object = without_parentheses(target);
    return context_.bit_fields.contains(at(object, object.size() - 1).text) &&
           is_object(object, scope_) && !object[0].is("*");
  }

  bool is_overloaded(const Node& operation) const {
    const auto operators = context_.functions.find("operator");
    return operators != context_.functions.end() &&
           std::ranges::any_of(operators->second, [&](const Declaration* each) {
             return at(each->nodes, each->name_at + 1).is(operation.text);
           });
  }

  Lowered assignment(NodeSpan nodes, Form form = Form::expression) {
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
    const NodeSpan target = nodes.first(split);
    if (found->is_any({"/=", "%=", "<<=", ">>="}) && may_be_bit_field(target) &&
        !may_change_state(target, context_) &&
        !may_change_state(nodes.subspan(split + 1), context_) &&
        !is_overloaded(*found)) {
      // The operator that takes a wrapped operand cannot bind a bit-field.
      Node operation = *found;
      operation.text.pop_back();
      return assignment(code("$ = $ $ ($)", {target, target, only(operation),
                                             nodes.subspan(split + 1)}));
    }
    Nodes result = binary(without_swizzle_parentheses(target), true);
    Nodes value =
        right_operand(*found, assignment(nodes.subspan(split + 1)).nodes);
    if (found->is_any({"=", "+=", "-=", "*=", "/="})) {
      value =
          converted(integer_target(target, form), std::move(value), scope_,
                    found->is("=") ? Conversion::plain : Conversion::compound);
    }
    result.push_back(*found);
    append(result, std::move(value));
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
    const bool may_mix = context_.has_narrow_floats && !is_constant();
    const Nodes a = may_mix ? type_of(middle, first) : Nodes();
    const Nodes b =
        may_mix ? type_of(nodes.subspan(colon + 1), second) : Nodes();
    if (!a.empty() && !b.empty()) {
      first.nodes =
          code("static_cast<__ml::arm_t<$, $> >($)", {a, b, first.nodes});
      second.nodes =
          code("static_cast<__ml::arm_t<$, $> >($)", {b, a, second.nodes});
      type = code("__ml::common_t<$, $>", {a, b});
    }
    if (!is_constant() && needs_flow(nodes.subspan(question), context_)) {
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
    if (split == nodes.size() || is_constant() || before.is("auto") ||
        scope_.is_type(before) || !needs_flow(nodes, context_)) {
      return in_order(nodes);
    }
    const Nodes left = logical(nodes.first(split));
    const Nodes rest = code(
        "$ $", {nodes.subspan(split, 1), logical(nodes.subspan(split + 1))});
    return needs_flow(nodes.subspan(split), context_)
               ? marked_expression(left, rest)
               : code("$ $", {left, rest});
  }

  /// A lambda that runs the steps and then gives `value`.
  Nodes after_steps(const Sequenced& sequenced, NodeSpan value,
                    bool gives_copy) {
    return code("[&]() __attribute__((always_inline)) $ { $ return $; }()",
                {code(gives_copy ? "" : "-> decltype(auto)"),
                 list(sequenced.steps), value});
  }

  /// As `binary`, with the operands between each `&&` and `||` put in order.
  Nodes in_order(NodeSpan nodes) {
    if (!runs()) {
      return binary(nodes, false);
    }
    Nodes result;
    while (!nodes.empty()) {
      const auto found = std::ranges::find_if(nodes, [](const Node& node) {
        return node.is_any({"&&", "||", "and", "or"});
      });
      const NodeSpan part = nodes.first(found - nodes.begin());
      const auto sequenced = sequence_operands(part, scope_);
      append(result,
             sequenced
                 ? after_steps(*sequenced, binary(sequenced->rest, false), true)
                 : binary(part, false));
      const size_t taken = std::min(part.size() + 1, nodes.size());
      append(result, nodes.subspan(part.size(), taken - part.size()));
      nodes = nodes.subspan(taken);
    }
    return result;
  }

  Nodes right_operand(const Node& operation, Nodes operand) const {
    const std::optional<uint64_t> literal = integer_literal(operand);
    if (is_constant()) {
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
    bool follows_less = false;
    for (size_t i = 0; i < nodes.size();) {
      const Node& node = nodes[i];
      if (!follows_operand || node.kind != TokenKind::punctuator) {
        append(result, unary(nodes, i, is_assigned, follows_operand));
        follows_operand = true;
        continue;
      }
      result.push_back(nodes[i++]);
      follows_operand = false;
      follows_less = follows_less || node.is("<");
      const bool is_shift = node.is_any({"<<", ">>"});
      if ((is_shift || node.is_any({"/", "%"})) && i < nodes.size() &&
          !nodes[i].is("...")) {
        const size_t start = i;
        Nodes operand = unary(nodes, i, false, false);
        while (is_shift && at(nodes, i).is_any({"+", "-", "*", "/", "%"})) {
          const Node& tighter = nodes[i++];
          operand.push_back(tighter);
          append(operand,
                 right_operand(tighter, unary(nodes, i, false, false)));
        }
        // After an unknown template, `>>` may be closing its arguments.
        const bool is_operand =
            nodes[start].kind != TokenKind::punctuator ||
            is_prefix_operator(nodes[start]) ||
            (nodes[start].is("::") && !(node.is(">>") && follows_less));
        append(result, is_operand ? right_operand(node, std::move(operand))
                                  : std::move(operand));
        follows_operand = true;
      }
    }
    return result;
  }

  bool may_saturate(NodeSpan type, NodeSpan operand) const {
    return !operand.empty() && !integer_literal(operand) &&
           !operand.back().is("...") && !operand[0].is(Group::braces) &&
           (scope_.may_be_integer(at(type, type.size() - 1)) ||
            (type.size() > 1 && may_spell_integer(type, scope_)));
  }

  /// One operand, with its prefixes, casts and suffixes. Moves `i` past it.
  Nodes unary(NodeSpan nodes, size_t& i, bool is_assigned,
              bool follows_operand) {
    const NestingLevel level(at(nodes, i).location);
    Nodes result;
    while (is_prefix_operator(at(nodes, i))) {
      is_assigned = is_assigned || nodes[i].is_any({"++", "--"});
      result.push_back(nodes[i++]);
    }
    if (i == nodes.size()) {
      return result;
    }
    if (nodes[i].is("sizeof") && !at(nodes, i + 1).is(Group::parens)) {
      const bool counts_pack = i + 2 < nodes.size() && nodes[i + 1].is("...");
      append(result, nodes.subspan(i, counts_pack ? 3 : 1));
      i += counts_pack ? 3 : 1;
      append(result, counts_pack ? Nodes() : unary(nodes, i, false, false));
      return result;
    }
    if (!scope_.starts_cast(nodes, i)) {
      append(result, postfix(nodes, i, is_assigned, follows_operand));
      return result;
    }
    const Node& type = nodes[i++];
    Nodes operand = unary(nodes, i, false, false);
    if (may_saturate(type.children, operand)) {
      append(result, code("__ml::cast<$>($)", {type.children, operand}));
    } else {
      result.push_back(type);
      append(result, std::move(operand));
    }
    return result;
  }

  Node inner(const Node& group) {
    return {.children = list(group.children),
            .location = group.location,
            .group = group.group,
            .follows_space = group.follows_space};
  }

  /// A lambda's, of which `name = value` holds code.
  Nodes captures(NodeSpan nodes) {
    Nodes result;
    for (size_t i = 0; i < nodes.size();) {
      result.push_back(nodes[i++]);
      if (i > 1 && nodes[i - 1].is("=")) {
        const size_t end = find_word(nodes, ",", i);
        append(result, list(nodes.subspan(i, end - i)));
        i = end;
      }
    }
    return result;
  }

  /// How many nodes at the front are the type in `typename T::U(x)`,
  /// `decltype(y)(x)`, or `S::U(x)` where U is known to be an alias. Else 0.
  size_t spelt_type_length(NodeSpan nodes) const {
    size_t end = nodes[0].is("decltype") ? 2 : 1;
    while (at(nodes, end).is_any({"::", "template"}) ||
           at(nodes, end).is(Group::angles) ||
           (at(nodes, end).is_name() &&
            nodes[end - 1].is_any({"typename", "::", "template"}))) {
      ++end;
    }
    const Node& last = at(nodes, end - 1);
    const bool is_type =
        nodes[0].is("typename") || (nodes[0].is("decltype") && end == 2) ||
        (end > 2 && nodes[0].is_name() && scope_.may_be_integer(last) &&
         !context_.functions.contains(last.text) &&
         !context_.library.has_function(last.text));
    return is_type && at(nodes, end).is(Group::parens) &&
                   !at(nodes, end + 1).is(Group::brackets)
               ? end
               : 0;
  }

  /// Takes the type of such a cast, and its operand if that may saturate.
  Nodes spelt_cast(NodeSpan nodes, size_t& i, size_t length) {
    const NodeSpan type = nodes.subspan(i, length);
    Nodes lowered = type[0].is("decltype")
                        ? code("decltype($)", {unevaluated(type[1].children)})
                        : copy_of(type);
    i += length;
    const NodeSpan operand = nodes[i].children;
    if (has_word(operand, ",") || !may_saturate(type, operand)) {
      return lowered;
    }
    return code("__ml::cast<$>$", {lowered, only(inner(nodes[i++]))});
  }

  Nodes primary(NodeSpan nodes, size_t& i, bool follows_operand) {
    if (const size_t length = spelt_type_length(nodes.subspan(i));
        length > 0 && !follows_operand) {
      return spelt_cast(nodes, i, length);
    }
    const Node& first = nodes[i++];
    const Node& next = at(nodes, i);
    if (first.is(Group::parens) && next.is(Group::braces) &&
        scope_.is_type_id(first.children)) {
      ++i;  // NVRTC has no compound literals.
      return code("__type<$>$", {first.children, only(inner(next))});
    }
    if (first.is(Group::brackets)) {
      for (size_t body = i; body < nodes.size(); ++body) {
        if (nodes[body].is(Group::braces)) {
          Nodes lambda = copy_of(nodes.subspan(i - 1, body - i + 1));
          lambda[0].children = captures(first.children);
          if (must_inline(context_) && lambda.back().is(Group::parens)) {
            append(lambda, code("__attribute__((always_inline))"));
          }
          lambda.push_back(lower_body(
              nodes[body], scope_.inside_lambda(nodes.subspan(i, body - i))));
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
    if (first.is_any({"sizeof", "decltype"}) && next.is(Group::parens)) {
      return code("$($)", {only(first), unevaluated(nodes[i++].children)});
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
    size_t swizzles = 0;
    while (i < nodes.size()) {
      const Node& node = nodes[i];
      if (node.is_any({".", "->"}) && is_swizzle(at(nodes, i + 1)) &&
          !at(nodes, i + 2).is(Group::parens)) {
        Node member = nodes[i + 1];
        const size_t end = compose_swizzles(member, nodes, i + 2, context_);
        swizzles += (end - i) / 2;
        if (swizzles > max_swizzles) {
          throw Fault{node.location,
                      formatted("more than {} swizzles follow each other. Put "
                                "a part in a variable",
                                max_swizzles)};
        }
        i = end;
        const Node& after =
            at(nodes, at(nodes, i).is(Group::brackets) ? i + 1 : i);
        const bool is_target = after.is_any({"++", "--"}) ||
                               (is_assigned && !after.is_any({".", "->"}));
        result = lower_swizzle(result, node, member, is_target, context_);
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

  Nodes arguments_for(const Node& callee, NodeSpan arguments) {
    if (!runs() || !context_.functions.contains(callee.text) ||
        has_word(arguments, "...") || scope_.may_hold_angles(arguments)) {
      return list(arguments);
    }
    Nodes result;
    size_t position = 0;
    for (const NodeSpan argument : split_at_commas(arguments)) {
      append(result, code(position == 0 ? "" : ","));
      append(result,
             converted(integer_parameter_type(callee, position++, scope_),
                       list(argument), scope_));
    }
    return result;
  }

  Nodes call(Nodes callee, const Node& arguments) {
    const Node name = name_in(callee);
    const auto sequenced =
        runs() ? sequence_arguments(name, arguments.children, scope_)
               : std::nullopt;
    callee.push_back(
        {.children = arguments_for(
             name, sequenced ? sequenced->rest : arguments.children),
         .location = arguments.location,
         .group = Group::parens,
         .follows_space = arguments.follows_space});
    if (!sequenced) {
      return callee;
    }
    return after_steps(*sequenced, callee, may_return_argument(name, context_));
  }

  const Scope& scope_;
  const Context& context_;
  Evaluation evaluation_;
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
  return ExpressionLowering(scope, Evaluation::at_run_time).list(nodes);
}

Nodes lower_constant_expressions(NodeSpan nodes, const Scope& scope) {
  return ExpressionLowering(scope, Evaluation::by_compiler).list(nodes);
}

Node lower_initialiser(const Node& arguments, Nodes type, const Scope& scope) {
  return ExpressionLowering(scope, Evaluation::at_run_time)
      .initialiser(arguments, std::move(type));
}

}  // namespace metalloid::msl
