#include "msl/loops/pass.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "msl/loops/control.h"
#include "msl/loops/storage.h"
#include "msl/loops/uniformity.h"
#include "msl/module.h"

namespace metalloid::msl::loops {
namespace {

/// The new body suits the entry point alone, which must be sure to call it.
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

/// Whether a thread may be waiting for what another one stores.
bool may_poll(NodeSpan nodes, size_t i) {
  const Node& before = at(nodes, i - (at(nodes, i - 1).is("::") ? 3 : 1));
  const bool is_statement =
      at(nodes, i + 2).is(";") &&
      (before.text.empty() || before.is_any({";", "else"}));
  return nodes[i].is("volatile") ||
         (nodes[i].text.starts_with("atomic_") &&
          at(nodes, i + 1).is(Group::parens) &&
          (!is_statement || nodes[i].text.starts_with("atomic_compare")));
}

void check_can_be_split(const Declaration& kernel, const Entry& entry,
                        const Context& context) {
  if (entry.traits.simdgroup_matrices) {
    throw Obstacle{kernel.location(), "it uses simdgroup matrices"};
  }
  for (const Declaration* other : context.reach.all()) {
    const Effects effects = context.effects.of(other->nodes);
    if (other != &kernel && (effects.simd || effects.barrier)) {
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

std::string account_of(const Body& body, const RegionWriter& regions,
                       const Context& context) {
  std::string text =
      body.is_whole
          ? std::string(one_loop_account)
          : formatted("as {}, split at its barriers and SIMD operations",
                      count_of(regions.loop_count(), "loop"));
  if (const std::optional<Location> guard = regions.first_guard()) {
    text += formatted("; the test at {} bounds the loop",
                      place_of(*guard, context.source.files));
  }
  return text;
}

}  // namespace

Outcome rewrite(const Declaration& kernel, const Entry& entry,
                const Context& context) {
  try {
    check_is_alone(kernel, context);
    if (entry.traits.barriers || entry.traits.simd_operations) {
      check_can_be_split(kernel, entry, context);
    }
    const Scope scope = Scope(context).inside(kernel);
    Body body(kernel, entry, scope);
    find_uniformity(body);
    choose_storage(body);
    RegionWriter regions(body);
    Node braces = group_of(Group::braces, write_control(body, regions));
    if (body.is_whole && (regions.loop_count() != 1 ||
                          (!regions.has_hints() && !regions.first_guard()))) {
      return {};
    }
    return {std::move(braces), account_of(body, regions, context)};
  } catch (const Obstacle& obstacle) {
    const Location place =
        obstacle.location.line != 0 ? obstacle.location : kernel.location();
    return {std::nullopt, formatted("{} ({})", obstacle.reason,
                                    place_of(place, context.source.files))};
  }
}

}  // namespace metalloid::msl::loops
