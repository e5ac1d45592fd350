#include "msl/lower/swizzles.h"

#include "base/format.h"

namespace metalloid::msl {
namespace {

/// "1, 0" for `yx`; empty if the name is no swizzle.
std::string component_list(std::string_view name) {
  for (const std::string_view letters : {"xyzw", "rgba"}) {
    if (name.size() >= 2 && name.size() <= 4 &&
        name.find_first_not_of(letters) == std::string_view::npos) {
      std::string list;
      for (const char letter : name) {
        list +=
            formatted("{}{}", list.empty() ? "" : ", ", letters.find(letter));
      }
      return list;
    }
  }
  return "";
}

}  // namespace

bool is_swizzle(const Node& member) {
  return member.is_identifier() && !component_list(member.text).empty();
}

Nodes lower_swizzle(NodeSpan object, const Node& access, const Node& member,
                    bool is_target, const Context& context) {
  const Nodes call =
      code(formatted("template __swizzle{}<{}>()", is_target ? "_target" : "",
                     component_list(member.text)));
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
