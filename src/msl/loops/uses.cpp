#include "msl/loops/uses.h"

#include "msl/loops/locals.h"
#include "msl/lower/expressions.h"

namespace metalloid::msl::loops {
namespace {

bool takes_values(const Node& node) {
  return node.is_any({"+",  "-",  "*",  "/",  "%",   "<",  ">",   "<=",
                      ">=", "==", "!=", "&&", "||",  "!",  "~",   "^",
                      "|",  "&",  "<<", ">>", "and", "or", "not", "sizeof"});
}

bool is_step(const Node& node) { return node.is_any({"++", "--"}); }

bool is_reference_type(NodeSpan type) {
  return has_word(type, "&") || has_word(type, "&&") ||
         has_word(type, "decltype");
}

/// The use of an argument, if the parentheses at `path` are a call's.
std::optional<Use> use_as_argument(const Path& path,
                                   const References& references,
                                   const Scope& scope) {
  const Node& before = at(path.nodes, path.index - 1);
  const bool has_angles = before.is(Group::angles);
  const Node& callee = has_angles ? at(path.nodes, path.index - 2) : before;
  if (callee.is_any({"static_cast", "reinterpret_cast", "const_cast"})) {
    return is_reference_type(before.children) ? Use::escapes : Use::read;
  }
  if (callee.is_name() || scope.is_type(callee)) {
    const bool takes =
        scope.is_local_value(callee.text) ||
        references.are_taken_by(callee.text).value_or(!scope.is_type(callee));
    return takes ? Use::escapes : Use::read;
  }
  // `(f<T>)(x)` is a call.
  const bool may_be_function =
      at(callee.children, callee.children.size() - 1).is(Group::angles) &&
      !scope.is_type_id(callee.children);
  if (!callee.is(Group::none) && (may_be_function || !is_cast(callee, scope))) {
    return Use::escapes;
  }
  return std::nullopt;
}

/// The use that the neighbours of the operand from `path` to `end` show.
std::optional<Use> use_by_neighbours(const Path& path, size_t end, Fate fate,
                                     const Scope& scope) {
  const Node& before = at(path.nodes, path.index - 1);
  const Node& after = at(path.nodes, end);
  if (is_step(after)) {
    return Use::written;
  }
  if (before.is("*")) {
    return Use::read;
  }
  if (is_assignment(after) || is_step(before)) {
    const bool is_dropped = path.outer == nullptr && fate != Fate::bound;
    return is_dropped ? Use::written : Use::written_and_escapes;
  }
  if (after.is(Group::parens) ||
      (before.is("&") && is_unary(path.nodes, path.index - 1, scope)) ||
      (before.is(Group::parens) && is_reference_type(before.children))) {
    return Use::escapes;
  }
  if (takes_values(before) || takes_values(after) || after.is("?") ||
      before.is(Group::parens)) {
    return Use::read;
  }
  return std::nullopt;
}

}  // namespace

Use use_of(const Variable& variable, const Path& path, Fate fate,
           const References& references, const Scope& scope) {
  const NodeSpan nodes = path.nodes;
  size_t end = path.index + 1;
  for (;; end += at(nodes, end).is(".") ? 2 : 1) {
    const Node& next = at(nodes, end);
    if (next.is("->") || (next.is(Group::brackets) &&
                          variable.shape == Variable::Shape::pointer)) {
      return Use::read;
    }
    if (!next.is(".") && !next.is(Group::brackets)) {
      break;
    }
  }
  const std::optional<Use> seen = use_by_neighbours(path, end, fate, scope);
  if (seen == Use::written || seen == Use::written_and_escapes) {
    return *seen;
  }
  if (references.are_taken_silently()) {
    return Use::escapes;
  }
  if (seen) {
    return *seen;
  }
  // It is a whole argument, initialiser or arm of `?:`.
  if (path.outer == nullptr) {
    return fate == Fate::bound ? Use::escapes : Use::read;
  }
  const Path& outer = *path.outer;
  const Node& group = outer.nodes[outer.index];
  if (group.is(Group::braces)) {
    return fate == Fate::bound ? Use::escapes : Use::read;
  }
  if (!group.is(Group::parens)) {
    return Use::read;
  }
  if (const auto use = use_as_argument(outer, references, scope)) {
    return *use;
  }
  // Which of several variables `(c ? a : b) = x` writes is not known.
  const Use use = use_of(variable, outer, fate, references, scope);
  return use == Use::written && nodes.size() > 1 ? Use::escapes : use;
}

}  // namespace metalloid::msl::loops
