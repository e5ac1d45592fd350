#include "msl/loops/pass.h"

#include "base/format.h"
#include "base/numerals.h"
#include "msl/loops/conditions.h"
#include "msl/loops/control.h"
#include "msl/loops/storage.h"
#include "msl/loops/uniformity.h"
#include "msl/module.h"

namespace metalloid::msl::loops {
namespace {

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
    return {std::nullopt, formatted("{} ({})", obstacle.what(),
                                    place_of(place, context.source.files))};
  }
}

}  // namespace metalloid::msl::loops
