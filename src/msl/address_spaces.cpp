#include "msl/address_spaces.h"

#include <algorithm>

#include "base/format.h"
#include "metalloid/dtype.h"

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

bool is_keyword_type(const Node& node) {
  return node.is_any({"bool", "char", "short", "int", "long", "float", "void",
                      "signed", "unsigned"});
}

bool is_qualifier(const Node& node) {
  return node.is_any({"const", "volatile", "struct", "static", "inline",
                      "constexpr", "typedef"});
}

bool is_indirection(const Node& node) { return node.is_any({"*", "&"}); }

/// `uint`, `half4`, `int32_t`, or a name that only ever declares a struct.
bool is_named_type(const Node& node, const Program& program) {
  const auto& items = program.named(node.text);
  if (!items.empty()) {
    return std::ranges::all_of(items, [](const Item* item) {
      return item->declaration->kind == Kind::record;
    });
  }
  std::string_view word = node.text;
  if (word.ends_with("_t")) {
    return dtype_named(word.substr(0, word.size() - 2)).has_value();
  }
  if (word.ends_with('2') || word.ends_with('3') || word.ends_with('4')) {
    word.remove_suffix(1);
  }
  const std::optional<DType> dtype = dtype_named(word);
  return dtype && msl_name_of(*dtype) == word;
}

/// Whether a declaration starts at this type, with no address space before it.
bool lacks_space(NodeSpan nodes, size_t type) {
  size_t before = type - 1;
  while (is_qualifier(at(nodes, before)) ||
         is_keyword_type(at(nodes, before))) {
    --before;
  }
  const Node& node = at(nodes, before);
  return before == SIZE_MAX || node.is_any({",", ";", "<", "="}) ||
         node.is(Group::braces) || node.is(Group::angles);
}

/// A name may be a variable's too, as in `half * x`, so it counts as a type
/// only where no product could stand.
bool cannot_be_a_product(NodeSpan nodes, size_t sign) {
  return sign + 1 == nodes.size() || nodes[sign + 1].is(">") ||
         (nodes[sign + 1].is_name() && at(nodes, sign + 2).is("="));
}

/// Whether a template's parameter or an inner alias may have taken the name.
bool is_redeclared(std::string_view name, const Reach& reach) {
  bool found = false;
  for (const Declaration* declaration : reach.all()) {
    for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
      found =
          found || (nodes[i].is(name) &&
                    (at(nodes, i - 1).is_any({"typename", "class", "using"}) ||
                     at(nodes, i + 1).is(";")));
    });
  }
  return found;
}

struct Checker {
  void check_pointer(NodeSpan nodes, size_t sign, bool is_declaration) const {
    size_t type = sign - 1;
    while (at(nodes, type).is_any({"const", "volatile"})) {
      --type;
    }
    const Node& node = at(nodes, type);
    if (!is_indirection(nodes[sign]) || !node.is_identifier() ||
        !lacks_space(nodes, type)) {
      return;
    }
    if (is_keyword_type(node) ||
        ((is_declaration || cannot_be_a_product(nodes, sign)) &&
         is_named_type(node, program) && !is_redeclared(node.text, reach))) {
      throw Fault{
          node.location,
          formatted("'{}{}' has no address space, which Metal requires of a "
                    "pointer or reference. Put device, constant, threadgroup "
                    "or thread before it",
                    node.text, nodes[sign].text)};
    }
  }

  void check_signature(const Declaration& function) const {
    for (const NodeSpan parameter : function.parameters()) {
      for (size_t i = 0; i < find_word(parameter, "="); ++i) {
        check_pointer(parameter, i, true);
      }
    }
    check_pointer(function.nodes, std::max<size_t>(function.name_at, 1) - 1,
                  true);
  }

  const Reach& reach;
  const Program& program;
};

/// Whether the body may declare something else of this name.
bool is_shadowed(std::string_view name, NodeSpan body) {
  bool found = false;
  for_each_node(body, [&](NodeSpan nodes, size_t i) {
    const Node& before = at(nodes, i - 1);
    found = found ||
            (nodes[i].is(name) &&
             (before.is_identifier() || is_indirection(before) ||
              before.is_any({",", ">", "&&"}) || before.is(Group::angles)));
  });
  return found;
}

/// `thread float* p = x + 1;`, where the parameter x points to another space.
void check_initialisers(NodeSpan parameter, NodeSpan body) {
  const size_t place = declared_name_at(parameter);
  const auto space = std::ranges::find_if(parameter, &Node::is_address_space);
  if (place == Declaration::none || !at(parameter, place - 1).is("*") ||
      std::ranges::count_if(parameter, &Node::is_address_space) != 1) {
    return;
  }
  const std::string& name = parameter[place].text;
  for_each_node(body, [&](NodeSpan nodes, size_t i) {
    const Node& given = at(nodes, i - (at(nodes, i - 5).is("const") ? 6 : 5));
    if (nodes[i].is(name) && at(nodes, i + 1).is_any({";", "+"}) &&
        at(nodes, i - 1).is("=") && at(nodes, i - 3).is("*") &&
        given.is_address_space() && !given.is(space->text) &&
        !is_shadowed(name, body)) {
      throw Fault{
          given.location,
          formatted("'{}' points to {} memory, but '{}' points to {} memory. "
                    "Metal converts no pointer between address spaces: give "
                    "both the same one",
                    nodes[i - 2].text, given.text, name, space->text)};
    }
  });
}

}  // namespace

void check_address_spaces(const Reach& reach, const Program& program) {
  const Checker checker{reach, program};
  for (const Declaration* declaration : reach.all()) {
    const NodeSpan nodes = declaration->nodes;
    for_each_node(nodes, [&](NodeSpan list, size_t i) {
      checker.check_pointer(
          list, i,
          declaration->kind == Kind::variable &&
              &list[i] + 1 == &at(nodes, declaration->name_at));
    });
    if (declaration->kind != Kind::function) {
      continue;
    }
    checker.check_signature(*declaration);
    for (const NodeSpan parameter : declaration->parameters()) {
      check_initialisers(parameter, at(nodes, declaration->body_at).children);
    }
  }
}

}  // namespace metalloid::msl
