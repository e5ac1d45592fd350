#include "msl/loops/shapes.h"

#include <algorithm>

#include "msl/lower/threadgroup.h"

namespace metalloid::msl::loops {
namespace {

using Shape = Variable::Shape;

/// `float` of `const thread float`, and `vec` of `metal::vec<T, 4>`.
const Node& type_name(NodeSpan specifiers) {
  size_t index = specifiers.size() - 1;
  while (index > 0 &&
         (!specifiers[index].is_identifier() ||
          specifiers[index].is_address_space() ||
          specifiers[index].is_any({"const", "volatile", "constexpr"}))) {
    --index;
  }
  return specifiers[index];
}

bool is_number_type(const Node& name, const Scope& scope) {
  if (!name.is_name()) {
    return !name.is_any({"auto", "decltype"});
  }
  std::string_view stem = name.text;
  stem = stem.starts_with("packed_") ? stem.substr(7) : stem;
  stem = stem.ends_with("_t") ? stem.substr(0, stem.size() - 2) : stem;
  stem = stem.substr(0, stem.find_last_not_of("0123456789") + 1);
  return !scope.context().source.has_type(name.text) &&
         Node{.text = std::string(stem)}.is_any(
             {"bool", "char", "uchar", "short", "ushort", "int", "uint", "long",
              "ulong", "size", "ptrdiff", "half", "bfloat", "float", "vec"});
}

bool is_class(const Node& name, const Scope& scope) {
  const Context& context = scope.context();
  return context.library.has_type(name.text) ||
         std::ranges::any_of(
             context.source.named(name.text), [](const Item* item) {
               return item->declaration->kind == Declaration::Kind::record;
             });
}

bool looks_like_pointer(NodeSpan value, const Variable* leader) {
  const Node& first = at(value, 0);
  const Node& type = first.text.ends_with("_cast") ? at(value, 1) : first;
  const bool casts = at(type.children, type.children.size() - 1).is("*");
  const bool offsets = leader != nullptr && leader->rank > 0 &&
                       (value.size() == 1 || value[1].is("+"));
  return (first.is("&") || casts || offsets) && !has_word(value, "?") &&
         !has_word(value, "-") && (!casts || !value.back().is(Group::brackets));
}

bool is_const(const Local& local) {
  const auto star = std::ranges::find_if(
      local.prefix.rbegin(), local.prefix.rend(),
      [](const Node& node) { return node.is_any({"*", "const"}); });
  return has_word(local.specifiers, "constexpr") ||
         (star != local.prefix.rend() ? star->is("const")
                                      : has_word(local.specifiers, "const"));
}

}  // namespace

Variable variable_of(const Local& local, const Variable* leader,
                     const Scope& scope) {
  const NodeSpan specifiers = local.specifiers;
  const Node& type = type_name(specifiers);
  const bool is_indirect = has_word(local.prefix, "*");
  Variable variable{
      .name = local.name[0].text,
      .is_const = is_const(local) && !local.is_reference(),
      .is_threadgroup_atomic = has_word(specifiers, "threadgroup") &&
                               type.text.starts_with("atomic") &&
                               local.prefix.size() <= 1,
      .rank = local.bounds.size(),
      .specifiers = specifiers,
      .initial_value = local.value()};
  if (declares_threadgroup_storage(local.as_statement())) {
    variable.shape = Shape::memory;
  } else if (local.is_reference()) {
    if (!is_indirect && !has_word(specifiers, "thread") &&
        std::ranges::any_of(specifiers, &Node::is_address_space)) {
      variable.shape = Shape::memory;
      variable.is_constant = has_word(specifiers, "constant");
    }
  } else if (!local.bounds.empty() || has_word(specifiers, "decltype") ||
             variable.name.starts_with("__operands")) {
    variable.shape = Shape::other;
  } else if (is_indirect ||
             (type.is("auto") && looks_like_pointer(local.value(), leader))) {
    variable.shape = Shape::pointer;
    variable.rank = 1;
    variable.is_presumed = !is_indirect;
  } else if (is_number_type(type, scope) || !is_class(type, scope)) {
    variable.shape = Shape::number;
    variable.is_presumed = !is_number_type(type, scope);
  }
  return variable;
}

}  // namespace metalloid::msl::loops
