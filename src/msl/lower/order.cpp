#include "msl/lower/order.h"

#include <algorithm>
#include <functional>

#include "base/format.h"
#include "msl/lower/expressions.h"

namespace metalloid::msl {
namespace {

std::vector<const Declaration*> overloads_of(const Node& name,
                                             const Context& context) {
  const auto found = context.functions.find(name.text);
  std::vector<const Declaration*> overloads;
  if (found != context.functions.end()) {
    overloads = found->second;
  }
  for (const Item* item : context.library.named(name.text)) {
    if (item->declaration->kind == Declaration::Kind::function &&
        !item->is_internal()) {
      overloads.push_back(item->declaration);
    }
  }
  return overloads;
}

bool any_parameter(const std::vector<const Declaration*>& overloads,
                   size_t position, bool (*test)(NodeSpan)) {
  return std::ranges::any_of(overloads, [&](const Declaration* function) {
    const std::vector<NodeSpan> parameters = function->parameters();
    return !parameters.empty() &&
           test(parameters[std::min(position, parameters.size() - 1)]);
  });
}

bool is_reference(NodeSpan parameter) {
  return has_word(parameter, "&") || has_word(parameter, "&&");
}

bool changes_variable(NodeSpan parameter) {
  return (is_reference(parameter) ||
          (has_word(parameter, "thread") && has_word(parameter, "*"))) &&
         !has_word(parameter, "const") && !has_word(parameter, "constant");
}

bool is_step(const Node& node) { return node.is_any({"++", "--"}); }

/// An `=` in braces is a designator's or a lambda's, and one that leads square
/// brackets is a capture.
bool has_assignment(NodeSpan nodes) {
  return std::ranges::any_of(nodes, [&](const Node& node) {
    return (is_assignment(node) && &node != nodes.data()) ||
           (!node.is(Group::braces) && has_assignment(node.children));
  });
}

/// The variables that the code names and may change.
NameSet names_changed_by(NodeSpan all, const Context& context) {
  NameSet names;
  for_each_node(all, [&](NodeSpan nodes, size_t i) {
    const Node& next = at(nodes, i + 1);
    if (!nodes[i].is_name()) {
      return;
    }
    if (is_step(at(nodes, i - 1)) || is_step(next) || is_assignment(next) ||
        (next.is(".") && at(nodes, i + 3).is(Group::parens) &&
         context.effects.of(nodes.subspan(i + 2, 2)).mutation)) {
      names.insert(nodes[i].text);
    }
    const Node& list = next.is(Group::angles) ? at(nodes, i + 2) : next;
    if (!list.is(Group::parens)) {
      return;
    }
    const auto overloads = overloads_of(nodes[i], context);
    size_t position = 0;
    for (const NodeSpan argument : split_at_commas(list.children)) {
      const auto name = std::ranges::find_if(argument, &Node::is_name);
      if (any_parameter(overloads, position++, changes_variable) &&
          name != argument.end()) {
        names.insert(name->text);
      }
    }
  });
  return names;
}

/// The positions of the parts whose order matters.
std::vector<size_t> dependent_parts(const std::vector<NodeSpan>& parts,
                                    const Context& context) {
  if (parts.size() < 2) {
    return {};
  }
  // A lambda runs later, and a list in braces has no type of its own.
  const auto is_value = [](NodeSpan part) {
    return !at(part, 0).is(Group::brackets) && !at(part, 0).is(Group::braces);
  };
  std::vector<bool> changes_state;
  NameSet changed;
  for (const NodeSpan part : parts) {
    changes_state.push_back(is_value(part) && may_change_state(part, context));
    if (changes_state.back()) {
      changed.merge(names_changed_by(part, context));
    }
  }
  std::vector<size_t> positions;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto is_read = [&](auto name) { return mentions(parts[i], name); };
    if (changes_state[i] ||
        (is_value(parts[i]) && std::ranges::any_of(changed, is_read))) {
      positions.push_back(i);
    }
  }
  return positions.size() < 2 ? std::vector<size_t>() : positions;
}

/// `parts` are spans of `whole`.
std::optional<Sequenced> sequence(NodeSpan whole,
                                  const std::vector<NodeSpan>& parts,
                                  const std::function<bool(size_t)>& is_copied,
                                  const Scope& scope) {
  if (scope.may_hold_angles(whole) || has_word(whole, "...")) {
    return std::nullopt;
  }
  const std::vector<size_t> positions = dependent_parts(parts, scope.context());
  if (positions.empty()) {
    return std::nullopt;
  }
  Sequenced result;
  size_t done = 0;
  for (const size_t position : positions) {
    const NodeSpan part = parts[position];
    const size_t start = part.data() - whole.data();
    const Nodes name = code(formatted("__part{}", position));
    const bool is_copy = is_copied(position);
    append(result.steps,
           code(is_copy ? "auto $ = $;" : "auto&& $ = $;", {name, part}));
    append(result.rest, whole.subspan(done, start - done));
    append(result.rest, is_copy ? name : code("decltype($)($)", {name, name}));
    done = start + part.size();
  }
  append(result.rest, whole.subspan(done));
  return result;
}

std::vector<NodeSpan> operands_of(NodeSpan nodes, const Scope& scope) {
  std::vector<NodeSpan> operands;
  size_t start = 0;
  bool has_operand = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    if (node.kind != TokenKind::punctuator) {
      has_operand =
          has_operand || !(node.is("not") || scope.starts_cast(nodes, i));
    } else if (has_operand &&
               node.is_any({"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>",
                            "<", ">", "<=", ">=", "==", "!="})) {
      operands.push_back(nodes.subspan(start, i - start));
      start = i + 1;
      has_operand = false;
    }
  }
  operands.push_back(nodes.subspan(start));
  return operands;
}

}  // namespace

bool may_change_state(NodeSpan nodes, const Context& context) {
  return mentions(nodes, "++") || mentions(nodes, "--") ||
         has_assignment(nodes) || context.effects.of(nodes).mutation;
}

std::optional<Sequenced> sequence_operands(NodeSpan nodes, const Scope& scope) {
  // The head of a range loop is no expression.
  if (nodes.size() < 3 || has_word(nodes, ":")) {
    return std::nullopt;
  }
  return sequence(
      nodes, operands_of(nodes, scope), [](size_t) { return true; }, scope);
}

std::optional<Sequenced> sequence_arguments(const Node& callee,
                                            NodeSpan arguments,
                                            const Scope& scope) {
  const Context& context = scope.context();
  const auto is_copied = [&](size_t position) {
    const auto overloads = overloads_of(callee, context);
    const bool is_known =
        !scope.is_local_value(callee.text) &&
        (!overloads.empty() || context.library.has_type(callee.text));
    return is_known && !any_parameter(overloads, position, is_reference);
  };
  return sequence(arguments, split_at_commas(arguments), is_copied, scope);
}

bool may_return_argument(const Node& callee, const Context& context) {
  return std::ranges::any_of(
      overloads_of(callee, context), [](const Declaration* function) {
        const NodeSpan type = function->head().first(function->name_at);
        return is_reference(type) && has_word(type, "const");
      });
}

}  // namespace metalloid::msl
