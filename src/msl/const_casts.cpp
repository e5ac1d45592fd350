#include "msl/const_casts.h"

#include <algorithm>
#include <utility>

namespace metalloid::msl {
namespace {

/// Whether a type is a pointer or reference to device memory that is not const.
bool is_writable_address(NodeSpan type) {
  const size_t mark = find_any(type, {"*", "&"});
  return mark < type.size() && has_word(type, "device") &&
         !has_word(type.first(mark), "const");
}

bool is_pointer_cast(const Node& node) {
  return node.is(Group::parens) && !node.children.empty() &&
         std::ranges::any_of(node.children, &Node::is_address_space) &&
         node.children.back().is_any({"*", "&", "const"});
}

/// Named casts other than const_cast keep const.
bool removes_const(NodeSpan nodes, size_t index) {
  return (is_pointer_cast(nodes[index]) ||
          at(nodes, index - 1).is("const_cast")) &&
         is_writable_address(nodes[index].children);
}

/// The name that an operand such as `&x[i]` or `((device char*)x + i)` starts
/// from. Empty if it could also be another.
std::string_view base_name(NodeSpan operand) {
  for (const Node& node : operand) {
    if (is_pointer_cast(node) || node.is_any({"&", "*"})) {
      continue;
    }
    if (!node.is(Group::parens)) {
      return node.text;
    }
    return find_any(node.children, {"?", ","}) < node.children.size()
               ? std::string_view()
               : base_name(node.children);
  }
  return {};
}

}  // namespace

void note_const_casts(const Reach& reach, const Declaration& kernel,
                      std::vector<EntryParameter>& parameters) {
  NameSet bases;
  bool may_be_any = false;
  for (const Declaration* declaration : reach.all()) {
    for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
      if (removes_const(nodes, i)) {
        bases.emplace(base_name(nodes.subspan(i + 1)));
        may_be_any = may_be_any || declaration != &kernel;
      }
    });
  }
  const auto is_base = [&](const EntryParameter& parameter) {
    return parameter.space == AddressSpace::device &&
           bases.contains(parameter.name);
  };
  // Any other name may stand for any of them.
  may_be_any =
      may_be_any ||
      std::cmp_less(std::ranges::count_if(parameters, is_base), bases.size());
  for (EntryParameter& parameter : parameters) {
    parameter.may_lose_const = parameter.space == AddressSpace::device &&
                               (may_be_any || is_base(parameter));
  }
}

}  // namespace metalloid::msl
