#include "msl/syntax/declarators.h"

namespace metalloid::msl {
namespace {

/// Whether a name after this word is being declared.
bool is_type_word(const Node& node) {
  return node.is_name() ||
         node.is_any({"auto", "bool", "char", "double", "float", "int", "long",
                      "short", "signed", "unsigned"});
}

bool may_follow_type(NodeSpan nodes, size_t index) {
  const size_t last = index - (at(nodes, index - 1).is("const") ? 2 : 1);
  return is_type_word(at(nodes, last)) ||
         at(nodes, last).is_any({"*", "&", "&&", ">", ">>"}) ||
         at(nodes, last - 1).is("decltype");
}

}  // namespace

Contents contents_of(NodeSpan nodes, size_t index, Contents outer) {
  if (!nodes[index].is(Group::braces)) {
    return outer == Contents::code ? outer : Contents::other;
  }
  for (size_t i = index - 1; i < index; --i) {
    const Node& node = nodes[i];
    if (node.is_any({"struct", "class", "union", "enum"})) {
      return node.is("enum") || at(nodes, i - 1).is("enum")
                 ? Contents::enumeration
                 : Contents::record;
    }
    if (node.is_any({";", "="}) || node.is(Group::braces) ||
        (node.is(Group::parens) &&
         !at(nodes, i - 1).is_any({"alignas", "__attribute__"}))) {
      break;
    }
  }
  return is_namespace_body(nodes, index) ? Contents::scope : Contents::code;
}

bool is_namespace_body(NodeSpan nodes, size_t index) {
  size_t before = index - 1;
  while (at(nodes, before).is_name() || at(nodes, before).is("::")) {
    --before;
  }
  return at(nodes, before).is("namespace");
}

bool Declarators::is_variable(size_t index, int depth) {
  const Node& node = nodes_[index];
  const bool follows_type =
      is_type_word(at(nodes_, index - 1)) || depth < depth_;
  depth_ = depth;
  is_declaration_ =
      is_declaration_ || (depth == 0 && follows_type && node.is_name());
  is_template_ =
      is_template_ ||
      (node.is("template") && !at(nodes_, index - 1).is_any({".", "->", "::"}));
  if (node.is(";") || node.is(Group::braces)) {
    is_declaration_ = is_declaration_ && at(nodes_, index + 1).is(",");
    is_template_ = false;
  }
  if (!node.is_identifier() || (depth == 0 && is_template_)) {
    return false;
  }
  const bool follows_comma = at(nodes_, index - 1).is(",");
  if (contents_ == Contents::enumeration) {
    return index == 0 || follows_comma;
  }
  const bool is_further = follows_comma && is_declaration_ && depth == 0;
  const Node& after = at(nodes_, index + 1);
  if (after.is(Group::braces) ||
      (after.is(Group::parens) && contents_ == Contents::code)) {
    return (follows_type || is_further) && depth == 0 &&
           at(nodes_, index + 2).is_any({";", ","});
  }
  if (after.is("=") || after.is(Group::brackets) ||
      after.is(Group::attribute)) {
    return may_follow_type(nodes_, index) ||
           at(nodes_, index - 1).is_any({",", "const"});
  }
  return (may_follow_type(nodes_, index) || is_further) &&
         (index + 1 == nodes_.size() || after.is_any({";", ",", ">", ":"}));
}

}  // namespace metalloid::msl
