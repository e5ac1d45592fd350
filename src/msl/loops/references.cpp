#include "msl/loops/references.h"

#include <algorithm>

#include "msl/lower/expressions.h"

namespace metalloid::msl::loops {
namespace {

using Kind = Declaration::Kind;

bool has_ampersand(NodeSpan nodes) {
  return mentions(nodes, "&") || mentions(nodes, "&&");
}

bool can_bind_a_variable(NodeSpan declaration) {
  const NodeSpan type = declaration.first(find_word(declaration, "="));
  const bool is_shared_and_const =
      !has_word(type, "*") &&
      (has_word(type, "constant") ||
       (has_word(type, "const") &&
        (has_word(type, "device") || has_word(type, "threadgroup"))));
  return has_ampersand(type) && !is_shared_and_const;
}

bool is_record(const Node& name, const Program& source) {
  return std::ranges::any_of(source.named(name.text), [](const Item* item) {
    return item->declaration->kind == Kind::record;
  });
}

/// Whether the nodes give a name to a reference type, or pass one to a
/// template.
bool hides_a_reference_type(NodeSpan all) {
  bool found = false;
  for_each_node(all, [&](NodeSpan nodes, size_t i) {
    if (nodes[i].is_any({"using", "typedef"})) {
      const NodeSpan alias = nodes.subspan(i, find_word(nodes, ";", i) - i);
      found = found || has_ampersand(alias) || mentions(alias, "decltype");
    } else if (nodes[i].is(Group::angles) &&
               !at(nodes, i - 1).text.ends_with("_cast")) {
      for (const NodeSpan argument : split_at_commas(nodes[i].children)) {
        found = found || at(argument, argument.size() - 1).is_any({"&", "&&"});
      }
    }
  });
  return found;
}

}  // namespace

References::References(const Declaration& kernel, const Context& context)
    : context_(context) {
  // The classes in a function are not scanned.
  for (const std::string_view key : {"struct", "class", "union"}) {
    has_operators_ =
        has_operators_ || mentions(only(kernel.nodes[kernel.body_at]), key);
  }
  are_taken_silently_ = has_operators_;
  for (const Declaration* declaration : context.reach.all()) {
    if (declaration->kind == Kind::function) {
      add_function(*declaration);
    }
    are_taken_silently_ =
        are_taken_silently_ || hides_a_reference_type(declaration->nodes) ||
        std::ranges::any_of(declaration->members,
                            [](const Declaration& member) {
                              return member.kind == Kind::variable &&
                                     can_bind_a_variable(member.nodes);
                            });
  }
}

void References::add_function(const Declaration& function) {
  const bool is_operator = function.name() == "operator";
  const bool is_unnamed =
      is_operator ||
      is_record(at(function.nodes, function.name_at), context_.source);
  const std::vector<NodeSpan> parameters = function.parameters();
  // The left side of `+=` counts as written wherever it is used.
  const bool assigns = is_operator && parameters.size() == 2 &&
                       is_assignment(at(function.nodes, function.name_at + 1));
  bool& takes = is_unnamed ? are_taken_silently_ : functions_[function.name()];
  for (size_t index = assigns ? 1 : 0; index < parameters.size(); ++index) {
    const NodeSpan parameter = parameters[index];
    // The address of a record is never presumed to be safe.
    takes = takes || (can_bind_a_variable(parameter) &&
                      std::ranges::none_of(parameter, [&](const Node& node) {
                        return is_record(node, context_.source) &&
                               &node != &parameter.back();
                      }));
  }
  has_operators_ = has_operators_ || is_operator;
}

std::optional<bool> References::are_taken_by(std::string_view function) const {
  std::optional<bool> takes;
  if (const auto found = functions_.find(function); found != functions_.end()) {
    takes = found->second;
  }
  for (const Item* item : context_.library.named(function)) {
    if (item->declaration->kind == Kind::function && !item->is_internal()) {
      takes = takes.value_or(false) ||
              std::ranges::any_of(item->declaration->parameters(),
                                  can_bind_a_variable);
    }
  }
  return takes;
}

}  // namespace metalloid::msl::loops
