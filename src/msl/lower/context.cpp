#include "msl/lower/context.h"

#include <algorithm>

namespace metalloid::msl {
namespace {

bool is_integer_name(const Node& name) {
  return name.is_any({"char",    "short",    "int",     "long",
                      "signed",  "unsigned", "uchar",   "ushort",
                      "uint",    "ulong",    "int8_t",  "uint8_t",
                      "int16_t", "uint16_t", "int32_t", "uint32_t",
                      "int64_t", "uint64_t", "size_t",  "ptrdiff_t"});
}

}  // namespace

Scope Scope::inside(const Declaration& declaration) const {
  Scope inner = *this;
  for (const NodeSpan parameter : declaration.template_parameters()) {
    const size_t end = find_word(parameter, "=");
    const bool is_type = at(parameter, end - 2).is_any({"typename", "class"}) ||
                         at(parameter, end - 3).is_any({"typename", "class"});
    if (at(parameter, end - 1).is_name()) {
      inner.locals_[parameter[end - 1].text] = is_type;
    }
  }
  for (const Declaration& member : declaration.members) {
    for (const std::string& name : member.names) {
      if (member.kind == Declaration::Kind::alias ||
          member.kind == Declaration::Kind::variable) {
        inner.locals_[name] = member.kind == Declaration::Kind::alias;
      }
    }
  }
  if (declaration.kind == Declaration::Kind::function) {
    inner.add_locals(
        NodeSpan(declaration.nodes).subspan(declaration.parameters_at));
  }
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
    while (at(nodes, before).is_any({"*", "&", "const"})) {
      --before;
    }
    const Node& type = at(nodes, before);
    if (type.is("using")) {
      locals_[node.text] = true;
    } else if (is_type(type) || type.is("auto") ||
               (before == i - 1 &&
                (type.is_name() || type.is(Group::angles)))) {
      locals_[node.text] = in_typedef;
    }
  }
}

bool Scope::is_type(const Node& name) const {
  if (!name.is_identifier()) {
    return false;
  }
  if (const auto local = locals_.find(name.text); local != locals_.end()) {
    return local->second;
  }
  return is_integer_name(name) ||
         name.is_any({"bool", "float", "double", "void"}) ||
         context_->source.has_type(name.text) ||
         context_->library.has_type(name.text);
}

bool Scope::may_be_integer(const Node& name) const {
  if (const auto local = locals_.find(name.text); local != locals_.end()) {
    return local->second;
  }
  return is_integer_name(name) ||
         std::ranges::any_of(
             context_->source.named(name.text), [](const Item* item) {
               return item->declaration->kind == Declaration::Kind::alias;
             });
}

bool Scope::is_local_value(std::string_view name) const {
  const auto local = locals_.find(name);
  return local != locals_.end() && !local->second;
}

}  // namespace metalloid::msl
