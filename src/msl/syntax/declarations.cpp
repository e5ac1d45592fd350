#include "msl/syntax/declarations.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;
constexpr size_t none = Declaration::none;

/// Whether the group at `index` follows something that could be a function.
bool is_parameter_list(NodeSpan nodes, size_t index) {
  const size_t name =
      at(nodes, index - 1).is(Group::angles) ? index - 2 : index - 1;
  return nodes[index].is(Group::parens) && at(nodes, name).is_name() &&
         !nodes[name].is("requires");
}

/// Finds where a declaration ends, and its parameters and body if it has any.
size_t measure(NodeSpan nodes, Declaration& found) {
  bool is_initialised = false;
  bool in_member_initialisers = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const bool is_function = found.parameters_at != none;
    if (node.is(";")) {
      return i + 1;
    }
    if (is_initialised) {
      continue;
    }
    if (node.is("operator") && !is_function) {
      found.name_at = i++;
      while (i + 1 < nodes.size() && !nodes[i + 1].is(Group::parens)) {
        ++i;
      }
      found.parameters_at = i + 1 < nodes.size() ? ++i : none;
    } else if (node.is("=")) {
      is_initialised = true;
    } else if (!is_function && is_parameter_list(nodes, i)) {
      found.name_at = nodes[i - 1].is(Group::angles) ? i - 2 : i - 1;
      found.parameters_at = i;
    } else if (is_function && node.is(":")) {
      in_member_initialisers = true;
    } else if (is_function && node.is(Group::braces) &&
               !(in_member_initialisers &&
                 (nodes[i - 1].is_name() || nodes[i - 1].is(Group::angles)))) {
      found.body_at = i;
      return i + 1;
    }
  }
  return nodes.size();
}

size_t find_group(NodeSpan nodes, Group group, size_t from = 0) {
  while (from < nodes.size() && !nodes[from].is(group)) {
    ++from;
  }
  return from < nodes.size() ? from : none;
}

void add_declarators(Declaration& declaration, size_t from) {
  const NodeSpan nodes = NodeSpan(declaration.nodes).subspan(from);
  for (const NodeSpan part : split_at_commas(nodes)) {
    size_t name = declared_name_at(part);
    if (name == none && at(part, 0).is_name() &&
        (from > 0 || part.data() != nodes.data())) {
      name = 0;
    }
    if (name != none) {
      declaration.names.push_back(part[name].text);
      if (declaration.name_at == none) {
        declaration.name_at = &part[name] - declaration.nodes.data();
      }
    }
  }
}

/// `struct S : Base {...} a, b;`, `struct S;` and the like for enums.
bool scan_tagged_type(Declaration& declaration) {
  Nodes& nodes = declaration.nodes;
  const auto tag = std::ranges::find_if(nodes, [](const Node& node) {
    return node.is_any({"struct", "class", "union", "enum"});
  });
  const size_t body = find_group(nodes, Group::braces);
  const size_t start = tag - nodes.begin();
  if (tag == nodes.end() ||
      find_word(nodes, "=") < std::min(body, nodes.size())) {
    return false;
  }
  size_t name = start;
  while (name < std::min(body, nodes.size()) && !nodes[name].is(":") &&
         (!nodes[name].is_name() || at(nodes, name + 1).is("::"))) {
    ++name;
  }
  const bool is_named = at(nodes, name).is_name();
  if (body == none && !at(nodes, name + 1).is_any({";", ":"}) &&
      !at(nodes, name + 1).is(Group::angles)) {
    return false;
  }
  declaration.kind = tag->is("enum") ? Kind::enumeration : Kind::record;
  if (is_named) {
    declaration.name_at = name;
    declaration.names.push_back(nodes[name].text);
  }
  if (body == none) {
    return true;
  }
  add_declarators(declaration, body + 1);
  if (declaration.kind == Kind::record) {
    declaration.body_at = body;
    declaration.members =
        scan_declarations(std::exchange(nodes[body].children, {}));
    return true;
  }
  for (const NodeSpan enumerator : split_at_commas(nodes[body].children)) {
    declaration.names.push_back(at(enumerator, 0).text);
  }
  return true;
}

void scan_typedef(Declaration& declaration) {
  declaration.kind = Kind::alias;
  const NodeSpan nodes = declaration.nodes;
  // `typedef void (name)(...)` and `typedef void (*name)(...)`.
  for (size_t i = 1; i + 1 < nodes.size(); ++i) {
    if (nodes[i].is(Group::parens) && nodes[i + 1].is(Group::parens) &&
        !nodes[i].children.empty() && !nodes[i - 1].is("decltype")) {
      declaration.names.push_back(nodes[i].children.back().text);
      return;
    }
  }
  add_declarators(declaration, 0);
}

/// `constant float2 a(1, 2);` has the shape of a function.
bool is_constructed_variable(const Declaration& declaration) {
  const NodeSpan specifiers =
      NodeSpan(declaration.nodes).first(declaration.name_at);
  const Node& first =
      at(declaration.nodes[declaration.parameters_at].children, 0);
  return !declaration.has_body() &&
         (first.kind == TokenKind::number ||
          (has_word(specifiers, "constant") && !has_word(specifiers, "*") &&
           !has_word(specifiers, "&")));
}

void classify(Declaration& declaration) {
  const NodeSpan nodes = declaration.nodes;
  const size_t start = declaration.is_template() ? 2 : 0;
  const Node& first = at(nodes, start);
  const bool is_typedef = has_word(nodes, "typedef");
  if (is_typedef || first.is_any({"using", "static_assert", "namespace"})) {
    declaration.name_at = declaration.parameters_at = none;
  }
  if (first.is_any({";", "static_assert", "namespace"}) ||
      (first.is("using") && at(nodes, 1).is("namespace"))) {
    return;
  }
  if (first.is("using")) {
    const bool is_alias = has_word(nodes, "=");
    declaration.kind = is_alias ? Kind::alias : Kind::import;
    declaration.name_at = is_alias ? start + 1 : nodes.size() - 2;
    declaration.names = {at(nodes, declaration.name_at).text};
  } else if (first.is("template") && start == 0) {
    declaration.kind = Kind::instantiation;
    if (declaration.name_at == none) {
      const size_t last = nodes.size() - 2;
      declaration.name_at = at(nodes, last).is(Group::angles) ? last - 1 : last;
    }
  } else if (declaration.parameters_at != none) {
    declaration.kind =
        is_constructed_variable(declaration) ? Kind::variable : Kind::function;
    declaration.names = {nodes[declaration.name_at].text};
  } else if (scan_tagged_type(declaration)) {
    return;
  } else if (is_typedef) {
    scan_typedef(declaration);
  } else {
    declaration.name_at = none;
    add_declarators(declaration, 0);
    declaration.kind = declaration.names.empty() ? Kind::other : Kind::variable;
  }
}

Declaration take_declaration(std::span<Node> nodes) {
  Declaration declaration;
  const size_t keyword = nodes[0].is("inline") ? 1 : 0;
  size_t length = 0;
  if (at(nodes, keyword).is("namespace")) {
    size_t body = keyword;
    while (body < nodes.size() && !nodes[body].is(";") &&
           !nodes[body].is(Group::braces)) {
      ++body;
    }
    if (at(nodes, body).is(Group::braces)) {
      declaration.kind = Kind::scope;
      declaration.body_at = body;
      declaration.members =
          scan_declarations(std::exchange(nodes[body].children, {}));
      length = body + 1;
    }
  } else if (nodes[0].kind == TokenKind::pragma) {
    length = 1;
  } else if (nodes[0].is_any({"public", "private", "protected"})) {
    length = std::min<size_t>(2, nodes.size());
  }
  const bool is_classified = length > 0;
  if (!is_classified) {
    length = measure(nodes, declaration);
  }
  std::ranges::move(nodes.first(length), std::back_inserter(declaration.nodes));
  if (!is_classified) {
    classify(declaration);
  }
  return declaration;
}

}  // namespace

bool Declaration::is_kernel() const {
  const NodeSpan specifiers =
      NodeSpan(nodes).first(std::min(name_at, nodes.size()));
  return (kind == Kind::function || kind == Kind::instantiation) &&
         (has_word(specifiers, "kernel") || find_attribute(head(), "kernel"));
}

std::vector<NodeSpan> Declaration::parameters() const {
  const NodeSpan list = at(nodes, parameters_at).children;
  return split_at_commas(list.size() == 1 && list[0].is("void") ? NodeSpan()
                                                                : list);
}

std::vector<NodeSpan> Declaration::template_parameters() const {
  return split_at_commas(is_template() ? nodes[1].children : NodeSpan());
}

Declarations scan_declarations(Nodes nodes) {
  Declarations declarations;
  for (size_t i = 0; i < nodes.size(); i += declarations.back().nodes.size()) {
    declarations.push_back(take_declaration(std::span(nodes).subspan(i)));
  }
  return declarations;
}

Nodes with_body(const Declaration& declaration, Nodes body) {
  Nodes nodes = declaration.nodes;
  nodes[declaration.body_at].children = std::move(body);
  return nodes;
}

Nodes flatten(const Declarations& declarations,
              const std::function<bool(const Declaration&)>& keep) {
  Nodes nodes;
  for (const Declaration& declaration : declarations) {
    const bool is_scope = declaration.kind == Kind::scope;
    if (!is_scope && !keep(declaration)) {
      continue;
    }
    const size_t start = nodes.size();
    append(nodes, declaration.nodes);
    if (!declaration.members.empty()) {
      nodes[start + declaration.body_at].children =
          is_scope ? flatten(declaration.members, keep)
                   : flatten(declaration.members);
    }
  }
  return nodes;
}

Nodes flatten(const Declarations& declarations) {
  return flatten(declarations, [](const Declaration&) { return true; });
}

size_t declared_name_at(NodeSpan declarator) {
  size_t name = none;
  bool has_type = false;
  for (size_t i = 0; i < declarator.size(); ++i) {
    const Node& node = declarator[i];
    if (node.is_any({"=", ":", ";"}) || node.is(Group::braces)) {
      break;
    }
    if (node.is_name()) {
      if (has_type && !at(declarator, i - 1).is("::")) {
        name = i;
      }
      has_type = true;
    } else if (node.is_any({"*", "&", "auto", "bool", "char", "class",
                            "decltype", "double", "float", "int", "long",
                            "short", "signed", "unsigned", "void"})) {
      has_type = true;
    } else if (node.is("::")) {
      name = none;
    }
  }
  return name;
}

std::vector<NodeSpan> attributes_of(NodeSpan nodes) {
  std::vector<NodeSpan> attributes;
  for (const Node& node : nodes) {
    if (node.is(Group::attribute)) {
      for (const NodeSpan attribute : split_at_commas(node.children)) {
        attributes.push_back(attribute);
      }
    }
  }
  return attributes;
}

std::optional<NodeSpan> find_attribute(NodeSpan nodes, std::string_view name) {
  for (const NodeSpan attribute : attributes_of(nodes)) {
    if (at(attribute, 0).is(name)) {
      return at(attribute, 1).children;
    }
  }
  return std::nullopt;
}

}  // namespace metalloid::msl
