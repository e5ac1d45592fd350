#include "msl/lower/context.h"

namespace metalloid::msl {
namespace {

/// What follows the `->` after a list of parameters, if anything.
NodeSpan trailing_type(NodeSpan head, size_t from) {
  return head.subspan(std::min(find_word(head, "->", from) + 1, head.size()));
}

NodeSpan result_type_of(const Declaration& function) {
  const NodeSpan head = function.head();
  const NodeSpan trailing = trailing_type(head, function.parameters_at);
  size_t end = function.name_at;
  if (!trailing.empty()) {
    return trailing;
  }
  if (head[end].is("operator") && at(head, end + 1).is_identifier()) {
    return head.subspan(end + 1, function.parameters_at - end - 1);
  }
  while (end >= 2 && head[end - 1].is("::")) {
    end -= end >= 3 && head[end - 2].is(Group::angles) ? 3 : 2;
  }
  return head.first(end);
}

}  // namespace

bool is_integer_name(const Node& name) {
  return name.is_any({"char",    "short",    "int",     "long",
                      "signed",  "unsigned", "uchar",   "ushort",
                      "uint",    "ulong",    "int8_t",  "uint8_t",
                      "int16_t", "uint16_t", "int32_t", "uint32_t",
                      "int64_t", "uint64_t", "size_t",  "ptrdiff_t"});
}

bool is_prefix_operator(const Node& node) {
  return node.is_any({"+", "-", "!", "~", "*", "&", "++", "--", "not"});
}

Scope Scope::inside(const Declaration& declaration) const {
  Scope inner(*context_);
  inner.locals_ = std::make_shared<Locals>(Locals{.outer = locals_});
  for (const NodeSpan parameter : declaration.template_parameters()) {
    const size_t end = find_word(parameter, "=");
    const bool is_type = at(parameter, end - 2).is_any({"typename", "class"}) ||
                         at(parameter, end - 3).is_any({"typename", "class"});
    if (at(parameter, end - 1).is_name()) {
      inner.locals_->is_type[parameter[end - 1].text] = is_type;
    }
  }
  for (const Declaration& member : declaration.members) {
    for (const std::string& name : member.names) {
      if (member.kind == Declaration::Kind::alias ||
          member.kind == Declaration::Kind::variable) {
        inner.locals_->is_type[name] = member.kind == Declaration::Kind::alias;
      }
    }
  }
  if (declaration.kind == Declaration::Kind::function) {
    inner.add_locals(
        NodeSpan(declaration.nodes).subspan(declaration.parameters_at));
    inner.result_type_ = result_type_of(declaration);
  }
  return inner;
}

Scope Scope::inside_lambda(NodeSpan head) const {
  Scope inner = *this;
  inner.result_type_ = trailing_type(head, 0);
  return inner;
}

void Scope::add_locals(NodeSpan nodes) {
  bool in_typedef = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    in_typedef = node.is("typedef") || (in_typedef && !node.is(";"));
    if (!node.is(Group::angles)) {
      add_locals(node.children);
    }
    if (!node.is_name() || at(nodes, i + 1).is("::")) {
      continue;
    }
    size_t before = i - 1;
    while (at(nodes, before).is_any({"*", "&", "&&", "const"})) {
      --before;
    }
    const Node& type = at(nodes, before);
    const Node& next = at(nodes, i + 1);
    // A type's name is not followed so, even in a product.
    const bool ends_declarator = i + 1 == nodes.size() ||
                                 next.is_any({"=", ";", ","}) ||
                                 next.is(Group::attribute);
    const bool follows_compound_type =
        type.is(Group::angles) || at(nodes, before - 1).is("decltype");
    if (type.is("using")) {
      locals_->is_type[node.text] = true;
    } else if (is_type(type) || type.is("auto") ||
               (type.is(",") && next.is_any({"=", ";"})) ||
               (follows_compound_type && ends_declarator) ||
               (before == i - 1 &&
                (type.is_name() || type.is(Group::angles)))) {
      locals_->is_type[node.text] = in_typedef;
    }
  }
}

bool Scope::is_type(const Node& name) const {
  if (!name.is_identifier()) {
    return false;
  }
  if (const std::optional<bool> local = is_local_type(name.text)) {
    return *local;
  }
  return is_integer_name(name) ||
         name.is_any({"bool", "float", "double", "void"}) ||
         context_->source.has_type(name.text) ||
         context_->member_aliases.contains(name.text) ||
         context_->library.has_type(name.text);
}

bool Scope::is_type_id(NodeSpan nodes) const {
  bool has_type = false;
  bool is_declared_type = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    if (node.is("typename") || (node.is("template") && is_declared_type)) {
      is_declared_type = true;
      continue;
    }
    if (node.is("decltype")) {
      ++i;
      has_type = true;
      continue;
    }
    if (at(nodes, i + 1).is("::") || node.is_address_space() ||
        node.is(Group::angles) || node.is_any({"const", "volatile", "::"}) ||
        (has_type && (node.is_any({"*", "&"}) || node.is(Group::brackets)))) {
      continue;
    }
    if (!is_type(node) &&
        !(is_declared_type && node.is_name() &&
          at(nodes, i - 1).is_any({"::", "template", "typename"}))) {
      return false;
    }
    has_type = true;
  }
  return has_type && !nodes.back().is("::");
}

bool Scope::starts_cast(NodeSpan nodes, size_t index) const {
  const Node& next = at(nodes, index + 1);
  if (!nodes[index].is(Group::parens) || nodes[index].children.empty() ||
      next.is_any({"and", "or"})) {
    return false;
  }
  return next.is_identifier() || next.kind == TokenKind::number ||
         next.kind == TokenKind::character || next.is_any({"!", "~"}) ||
         ((next.is(Group::parens) || is_prefix_operator(next)) &&
          is_type_id(nodes[index].children));
}

bool Scope::may_hold_angles(NodeSpan nodes) const {
  const size_t close = find_any(nodes, {">", ">>"}, find_word(nodes, "<"));
  for (size_t i = 0; close < nodes.size() && i + 1 < nodes.size(); ++i) {
    const std::string& name = nodes[i].text;
    const bool is_member = at(nodes, i - 1).is_any({".", "->", "::"});
    if (nodes[i + 1].is("<") && (is_member || !is_local_value(name)) &&
        (context_->source.templates.contains(name) || name.starts_with('_'))) {
      return true;
    }
  }
  return false;
}

bool Scope::may_be_integer(const Node& name) const {
  if (const std::optional<bool> local = is_local_type(name.text)) {
    return *local;
  }
  return is_integer_name(name) || context_->source.has_alias(name.text) ||
         context_->member_aliases.contains(name.text);
}

bool Scope::is_local_value(std::string_view name) const {
  return !is_local_type(name).value_or(true);
}

std::optional<bool> Scope::is_local_type(std::string_view name) const {
  for (const Locals* locals = locals_.get(); locals != nullptr;
       locals = locals->outer.get()) {
    if (const auto found = locals->is_type.find(name);
        found != locals->is_type.end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

}  // namespace metalloid::msl
