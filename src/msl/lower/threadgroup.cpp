#include "msl/lower/threadgroup.h"

#include <algorithm>

#include "base/format.h"
#include "msl/syntax/variables.h"

namespace metalloid::msl {
namespace {

/// The last `threadgroup` must come after the last `*`.
bool is_storage(NodeSpan specifiers, NodeSpan declarator) {
  bool storage = has_word(specifiers, "threadgroup");
  for (const Node& node : declarator.first(find_word(declarator, "="))) {
    storage = node.is("threadgroup") || (storage && !is_indirection(node));
  }
  return storage && !declarator.empty();
}

// The storage is always aligned for any vector.
Nodes without_storage_words(NodeSpan nodes) {
  Nodes result;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].is_any({"alignas", "__attribute__"})) {
      ++i;
    } else if (!nodes[i].is_any({"static", "const"})) {
      result.push_back(nodes[i]);
    }
  }
  return result;
}

Nodes lower_variable(NodeSpan specifiers, NodeSpan declarator,
                     GroupStorage where) {
  const size_t name_at =
      std::ranges::find_if(declarator, &Node::is_name) - declarator.begin();
  const size_t end =
      std::ranges::find_if(declarator,
                           [](const Node& node) {
                             return node.is("=") || node.is(Group::braces);
                           }) -
      declarator.begin();
  if (name_at >= end) {
    throw Fault{declarator[0].location,
                "this threadgroup variable has no name"};
  }
  const NodeSpan name = only(declarator[name_at]);
  const Nodes type = without_storage_words(
      code("$ $ $", {specifiers, declarator.first(name_at),
                     declarator.subspan(name_at + 1, end - name_at - 1)}));
  Nodes result =
      where == GroupStorage::in_frame
          ? code(formatted(
                     "struct __tag_{0}; ::__rt::GroupVariable<$, __tag_{0}> "
                     "__storage_{0}; auto& $ = __storage_{0}.get();",
                     name[0].text),
                 {type, name})
          : code(formatted(
                     "struct __tag_{0}; auto& $ = "
                     "::__rt::threadgroup_variable<$, __tag_{0}>(\"{0}\");",
                     name[0].text),
                 {name, type});
  if (end == declarator.size()) {
    return result;
  }
  if (where == GroupStorage::in_block) {
    throw Fault{
        name[0].location,
        formatted(
            "threadgroup variable '{}' has an initialiser inside a block, "
            "where "
            "not every thread need pass. Move it to the top of the kernel, or "
            "assign to it and add a barrier",
            name[0].text)};
  }
  // Every thread stores the same bytes, and none goes on before all have.
  append(result, code("{ __type<$> __initial $; __assign_bytes($, __initial);"
                      " ::__rt::threadgroup_barrier(3); }",
                      {type, declarator.subspan(end), name}));
  return result;
}

}  // namespace

bool declares_threadgroup_storage(NodeSpan statement) {
  if (!has_word(statement, "threadgroup")) {
    return false;
  }
  const Variables variables(statement);
  return std::ranges::any_of(variables.declarators, [&](NodeSpan declarator) {
    return is_storage(variables.specifiers, declarator);
  });
}

Nodes lower_threadgroup_storage(NodeSpan statement, GroupStorage where) {
  const Variables variables(statement);
  Nodes result;
  for (const NodeSpan declarator : variables.declarators) {
    append(result, is_storage(variables.specifiers, declarator)
                       ? lower_variable(variables.specifiers, declarator, where)
                       : code("$ $;", {variables.specifiers, declarator}));
  }
  return result;
}

}  // namespace metalloid::msl
