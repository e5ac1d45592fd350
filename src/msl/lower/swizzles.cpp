#include "msl/lower/swizzles.h"

#include <algorithm>

#include "base/format.h"
#include "msl/lower/expressions.h"

namespace metalloid::msl {
namespace {

using Indices = std::vector<size_t>;

/// 1 and 0 for `yx`; empty if the name picks no components.
Indices indices_of(std::string_view name) {
  Indices indices;
  for (const std::string_view letters : {"xyzw", "rgba"}) {
    if (name.size() <= 4 &&
        name.find_first_not_of(letters) == std::string_view::npos) {
      for (const char letter : name) {
        indices.push_back(letters.find(letter));
      }
    }
  }
  return indices;
}

}  // namespace

bool is_swizzle(const Node& member) {
  return member.is_identifier() && indices_of(member.text).size() > 1;
}

size_t compose_swizzles(Node& member, NodeSpan nodes, size_t index,
                        const Context& context) {
  for (; is_swizzle(member) && !context.fields.contains(member.text) &&
         at(nodes, index).is(".");
       index += 2) {
    const Indices picked = indices_of(at(nodes, index + 1).text);
    std::string letters;
    for (const size_t place : picked) {
      letters += place < member.text.size() ? member.text[place] : '?';
    }
    if (indices_of(letters).empty()) {
      break;
    }
    member.text = letters;
  }
  return index;
}

Nodes without_swizzle_parentheses(NodeSpan target) {
  const NodeSpan inside =
      without_parentheses(target.first(target.empty() ? 0 : 1));
  const bool is_chain = std::ranges::all_of(inside, [](const Node& node) {
    return node.kind != TokenKind::punctuator || node.is_any({".", "->"});
  });
  const bool ends_in_swizzle =
      at(inside, inside.size() - 2).is_any({".", "->"}) &&
      is_swizzle(inside.back());
  return is_chain && ends_in_swizzle ? code("$ $", {inside, target.subspan(1)})
                                     : copy_of(target);
}

Nodes lower_swizzle(NodeSpan object, const Node& access, const Node& member,
                    bool is_target, const Context& context) {
  if (!is_swizzle(member)) {
    return code("$ $ $", {object, only(access), only(member)});
  }
  std::string list;
  for (const size_t index : indices_of(member.text)) {
    list += formatted("{}{}", list.empty() ? "" : ", ", index);
  }
  const Nodes call = code(formatted("template __swizzle{}<{}>()",
                                    is_target ? "_target" : "", list));
  if (!context.fields.contains(member.text)) {
    return code("$ $ $", {object, only(access), call});
  }
  // A struct has a field of this name too, and only the type can tell.
  return code(
      "[](auto&& __object) -> decltype(auto) {"
      " if constexpr (requires { __object $ $; }) { return (__object $ $); }"
      " else { return __object $ $; } }($)",
      {only(access), only(member), only(access), only(member), only(access),
       call, object});
}

}  // namespace metalloid::msl
