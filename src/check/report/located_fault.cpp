#include "check/report/located_fault.h"

#include <algorithm>
#include <set>

namespace metalloid::check {
namespace {

bool is_race(const Fault& fault) {
  return fault.cause == Cause::race || fault.cause == Cause::same_value ||
         fault.cause == Cause::race_past_barrier ||
         fault.cause == Cause::racing_reset || fault.cause == Cause::early_load;
}

/// Which side ran first is an accident of the checker's order. The source's own
/// order is the one that was meant.
void put_in_source_order(LocatedFault& race) {
  if (std::lexicographical_compare(race.here.rbegin(), race.here.rend(),
                                   race.there.rbegin(), race.there.rend())) {
    Fault& fault = race.fault;
    std::swap(race.here, race.there);
    std::swap(fault.access, fault.other_access);
    std::swap(fault.thread, fault.other_thread);
  }
}

/// Each pointer into a local has a row of its own.
bool is_same_buffer(const Fault& a, const Fault& b) {
  return a.buffer == b.buffer || (a.buffer != nullptr && b.buffer != nullptr &&
                                  std::string_view(a.buffer) == b.buffer);
}

bool is_repeat(const LocatedFault& a, const LocatedFault& b) {
  if (a.fault.cause != b.fault.cause || !is_same_buffer(a.fault, b.fault)) {
    return false;
  }
  if (is_race(a.fault)) {
    return std::set{a.line(), a.other_line()} ==
           std::set{b.line(), b.other_line()};
  }
  return a.line() == b.line() && a.fault.access == b.fault.access;
}

/// Whether `cause` says all that `effect` does.
bool explains(const LocatedFault& cause, const LocatedFault& effect) {
  const Cause kind = cause.fault.cause;
  const bool is_same_line = cause.line() == effect.line();
  const bool is_same_memory = is_same_buffer(cause.fault, effect.fault);
  switch (effect.fault.cause) {
    case Cause::bad_index:
      return kind == Cause::outside_buffer && cause.fault.is_threadgroup &&
             is_same_line;
    case Cause::outside_part:
      return kind == Cause::bad_index && is_same_line;
    case Cause::outside_everything:
    case Cause::crash:
      return kind == Cause::bad_index || kind == Cause::outside_part;
    case Cause::uninitialized:
      // The write was meant to come first, but nothing made it.
      return (kind == Cause::race || kind == Cause::racing_reset) &&
             is_same_memory &&
             (is_same_line || cause.other_line() == effect.line());
    case Cause::same_value:
    case Cause::race_past_barrier:
      return kind == Cause::race && is_same_memory && is_same_line &&
             cause.other_line() == effect.other_line();
    case Cause::idle_lane:
      return kind == Cause::inactive_lane && is_same_line;
    case Cause::early_load:
      return kind == Cause::split_update && is_same_memory;
    default:
      return false;
  }
}

void merge(LocatedFault& into, const Fault& fault) {
  into.fault.count += fault.count;
  into.fault.lowest = std::min(into.fault.lowest, fault.lowest);
  into.fault.highest = std::max(into.fault.highest, fault.highest);
  into.runs.push_back(fault);
}

}  // namespace

std::vector<LocatedFault> locate_faults(std::span<const Fault> faults,
                                        const Program& program) {
  std::vector<LocatedFault> folded;
  for (const Fault& fault : faults) {
    LocatedFault located = {fault,
                            program.chain_at(fault.site),
                            program.chain_at(fault.other_site),
                            {fault}};
    if (is_race(fault)) {
      put_in_source_order(located);
    }
    const auto known = std::ranges::find_if(
        folded,
        [&](const LocatedFault& old) { return is_repeat(old, located); });
    if (known != folded.end()) {
      merge(*known, fault);
    } else {
      folded.push_back(std::move(located));
    }
  }
  std::vector<LocatedFault> kept;
  for (const LocatedFault& effect : folded) {
    if (std::ranges::none_of(folded, [&](const LocatedFault& cause) {
          return explains(cause, effect);
        })) {
      kept.push_back(effect);
    }
  }
  return kept;
}

}  // namespace metalloid::check
