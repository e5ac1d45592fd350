#include "msl/loops/conditions.h"

#include <algorithm>

#include "base/format.h"
#include "msl/loops/step.h"

namespace metalloid::msl::loops {
namespace {

/// Whether a thread may be waiting for what another one stores.
bool may_poll(NodeSpan nodes, size_t i) {
  const size_t place = i - (at(nodes, i - 1).is("::") ? 3 : 1);
  const Node& before = at(nodes, place);
  const bool follows_cast =
      before.is(Group::parens) && !has_word(before.children, "void") &&
      !at(nodes, place - 1).is_any({"if", "constexpr", "for", "while"});
  const bool is_statement =
      at(nodes, i + 2).is(";") && !follows_cast &&
      (before.text.empty() || before.is_any({";", "else"}));
  return nodes[i].is("volatile") ||
         (nodes[i].text.starts_with("atomic_") &&
          at(nodes, i + 1).is(Group::parens) &&
          (!is_statement || nodes[i].text.starts_with("atomic_compare")));
}

/// Whether the library has no SIMD operation on the type with this name.
bool is_foreign_to_lanes(const Node& type, const Program& source,
                         int aliases_left) {
  const std::vector<const Item*>& items = source.named(type.text);
  if (items.empty()) {
    return type.is_any(
        {"bool", "bfloat", "long", "ulong", "int64_t", "uint64_t"});
  }
  return std::ranges::all_of(items, [&](const Item* item) {
    const Declaration& declared = *item->declaration;
    const NodeSpan nodes = declared.nodes;
    const size_t aliased =
        nodes[0].is("typedef") ? 1 : find_word(nodes, "=") + 1;
    return declared.kind == Declaration::Kind::record ||
           (declared.kind == Declaration::Kind::alias && aliases_left > 0 &&
            !declared.is_template() && !at(nodes, aliased + 1).is("::") &&
            is_foreign_to_lanes(at(nodes, aliased), source, aliases_left - 1));
  });
}

/// Whether calls see the library's function of this name beside the user's.
bool joins_the_library(const Declaration& function, const Program& source) {
  const auto is_at_top = [&](const auto& is_wanted) {
    return std::ranges::any_of(source.items, [&](const Item& item) {
      return item.scope.empty() && is_wanted(*item.declaration);
    });
  };
  const bool is_in_metal =
      std::ranges::any_of(source.named(function.name()), [&](const Item* item) {
        return item->declaration == &function && item->scope == "metal::";
      });
  return is_in_metal || (is_at_top([&](const Declaration& each) {
                           return &each == &function;
                         }) &&
                         is_at_top([](const Declaration& each) {
                           return at(each.nodes, 1).is("namespace") &&
                                  at(each.nodes, 2).is("metal") &&
                                  at(each.nodes, 3).is(";");
                         }));
}

/// Libraries overload the SIMD operations for more types. Such an overload
/// never takes a call that the form for loops accepts.
bool only_adds_a_type(const Declaration& function, const Context& context) {
  if (function.kind != Declaration::Kind::function || function.is_template() ||
      context.library.named(function.name()).empty() ||
      !joins_the_library(function, context.source)) {
    return false;
  }
  const std::vector<NodeSpan> parameters = function.parameters();
  // The votes take a bool themselves, and have no second parameter.
  return !parameters.empty() && parameters[0].size() == 2 &&
         (parameters.size() > 1 || !parameters[0][0].is("bool")) &&
         is_foreign_to_lanes(parameters[0][0], context.source, 4);
}

}  // namespace

void check_is_alone(const Declaration& kernel, const Context& context) {
  for (const Declaration* other : context.reach.all()) {
    if (other->kind != Declaration::Kind::function || !other->has_body()) {
      continue;
    }
    bool calls_it = false;
    for_each_node(
        only(other->nodes[other->body_at]), [&](NodeSpan nodes, size_t i) {
          calls_it = calls_it || (nodes[i].is(kernel.name()) &&
                                  (at(nodes, i + 1).is(Group::parens) ||
                                   at(nodes, i + 1).is(Group::angles)));
        });
    if (calls_it || (other != &kernel && other->name() == kernel.name())) {
      throw Obstacle{other->location(),
                     "its name is also called or overloaded"};
    }
  }
  if (mentions(kernel.nodes, "goto")) {
    throw Obstacle{kernel.location(), "it has a goto"};
  }
}

void check_can_be_split(const Declaration& kernel, const Entry& entry,
                        const Context& context) {
  if (entry.traits.simdgroup_matrices) {
    throw Obstacle{kernel.location(), "it uses simdgroup matrices"};
  }
  for (const Declaration* other : context.reach.all()) {
    const Effects effects = context.effects.of(other->nodes);
    if (other != &kernel && (effects.simd || effects.barrier) &&
        !only_adds_a_type(*other, context)) {
      throw Obstacle{
          other->location(),
          formatted(
              "threads wait within '{}', which is not the kernel's own body",
              other->name())};
    }
    for_each_node(other->nodes, [&](NodeSpan nodes, size_t i) {
      const Node& after = at(nodes, i + 3);
      if (nodes[i].is("~") && at(nodes, i + 2).is(Group::parens) &&
          at(nodes, i + 2).children.empty() && !after.is("=")) {
        throw Obstacle{nodes[i].location, "it has a destructor"};
      }
      if (entry.traits.simd_operations && may_poll(nodes, i)) {
        throw Obstacle{nodes[i].location,
                       "one SIMD group may be polling for another"};
      }
    });
  }
}

}  // namespace metalloid::msl::loops
