#include "msl/lower/conversions.h"

#include <algorithm>

#include "msl/lower/expressions.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

/// Only the words of the type, from those before a declared name.
Nodes type_among(NodeSpan specifiers) {
  Nodes type;
  for (size_t i = 0; i < specifiers.size(); ++i) {
    const Node& node = specifiers[i];
    if (node.is_any({"alignas", "__attribute__"}) ||
        (node.is("template") && at(specifiers, i + 1).is(Group::angles))) {
      ++i;
    } else if (!node.is_address_space() && !node.is(Group::attribute) &&
               !node.is_any({"const", "volatile", "static", "inline", "friend",
                             "extern", "constexpr", "__extension__"})) {
      type.push_back(node);
    }
  }
  return type;
}

Nodes if_integer(Nodes type, const Scope& scope) {
  const bool has_arguments = !type.empty() && type.back().is(Group::angles);
  const size_t last = type.size() - (has_arguments ? 2 : 1);
  const Node& name = at(type, last);
  const bool is_spelt_plainly = std::ranges::all_of(type, [](const Node& node) {
    return (node.is_identifier() && !node.is("enum")) || node.is("::") ||
           node.is(Group::angles);
  });
  const bool is_unknown = at(type, last - 1).is("::") ||
                          (has_arguments && name.text.ends_with("_t"));
  const bool is_decltype =
      type.size() == 2 && type[0].is("decltype") && !mentions(type, "auto");
  return is_decltype || (is_spelt_plainly &&
                         (is_unknown || scope.may_be_integer(name)))
             ? std::move(type)
             : Nodes();
}

/// False for what the comma would spoil, and for what is plainly no float.
bool may_be_floating(NodeSpan value, const Scope& scope) {
  value = without_parentheses(value);
  const Node& first = at(value, at(value, 0).is("&") ? 1 : 0);
  const bool is_function = value.size() <= 2 && first.is_name() &&
                           !at(value, 1).is(Group::parens) &&
                           scope.context().functions.contains(first.text) &&
                           !scope.is_local_value(first.text);
  // A comparison, or else template arguments that were cut at a comma.
  const bool has_angle = has_word(value, "<") && !has_word(value, "?");
  return !value.empty() && !is_function && !has_angle &&
         !first.is(Group::braces) && !value.back().is("...") &&
         first.kind != TokenKind::string &&
         (value.size() > 1 || first.kind != TokenKind::number);
}

void move_to(Location location, Nodes& nodes) {
  for (Node& node : nodes) {
    node.location = node.is_generated() ? node.location : location;
    move_to(location, node.children);
  }
}

}  // namespace

bool is_object(NodeSpan nodes, const Scope& scope) {
  const Node& first = at(nodes, 0);
  if (first.is(Group::parens) || first.is_any({"*", "++", "--"})) {
    return true;
  }
  const bool starts_one = (first.is_name() && !scope.is_type(first)) ||
                          at(nodes, 1).is("::") ||
                          first.is_any({"this", "::", "static_cast",
                                        "reinterpret_cast", "const_cast"});
  for (size_t i = 1; starts_one && i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const bool belongs =
        node.is_identifier()
            ? !node.is("operator") &&
                  nodes[i - 1].is_any({".", "->", "::", "template"})
            : !node.is(Group::none) ||
                  node.is_any({".", "->", "::", "++", "--"});
    if (!belongs) {
      return false;
    }
  }
  return starts_one;
}

bool may_spell_integer(NodeSpan type, const Scope& scope) {
  return !if_integer(type_among(type), scope).empty();
}

Nodes integer_type_declared(NodeSpan declarator, const Scope& scope) {
  const size_t name = declarator.size() - 1;
  return declarator.size() > 1 && declarator[name].is_name()
             ? if_integer(type_among(declarator.first(name)), scope)
             : Nodes();
}

Nodes integer_result_type(const Scope& scope) {
  return if_integer(type_among(scope.result_type()), scope);
}

Nodes integer_parameter_type(const Node& callee, size_t position,
                             const Scope& scope) {
  const Context& context = scope.context();
  const auto overloads = context.functions.find(callee.text);
  if (overloads == context.functions.end() ||
      scope.is_local_value(callee.text) ||
      !context.library.named(callee.text).empty()) {
    return {};
  }
  Nodes agreed;
  for (const Declaration* function : overloads->second) {
    const std::vector<NodeSpan> parameters = function->parameters();
    if (position >= parameters.size() &&
        !mentions(only(function->nodes[function->parameters_at]), "...")) {
      continue;
    }
    NodeSpan written = parameters[std::min(position, parameters.size() - 1)];
    written = written.first(
        std::min(declared_name_at(written), find_word(written, "=")));
    // Any other name might mean something else where the call is.
    Nodes type = type_among(written);
    if (type.empty() || !std::ranges::all_of(type, is_integer_name) ||
        (!agreed.empty() && canonical_text(agreed) != canonical_text(type))) {
      return {};
    }
    agreed = std::move(type);
  }
  return agreed;
}

Nodes converted(Nodes type, Nodes value, const Scope& scope,
                Conversion conversion) {
  if (type.empty() || !may_be_floating(value, scope)) {
    return value;
  }
  // A copy of the type must not take the statement to another line.
  Location place;
  for_each_node(value, [&](NodeSpan nodes, size_t i) {
    place = place.line == 0 ? nodes[i].location : place;
  });
  move_to(place, type);
  return code(conversion == Conversion::plain ? "(__ml::into_t<$>(), $)"
                                              : "(__ml::onto_t<$>(), $)",
              {type, value});
}

}  // namespace metalloid::msl
