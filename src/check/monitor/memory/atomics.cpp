// Atomics never race with each other. But the result of some pairs depends on
// which comes first: a store and an update, a load and an update, and a load
// and a store that stand for one update.

#include "check/monitor/memory/races.h"

namespace metalloid::check {
namespace {

bool is_update(uint32_t flags) {
  return (flags & __rt::atomic_reads) != 0 &&
         (flags & __rt::atomic_writes) != 0;
}

}  // namespace

void Races::report_pair(Cause cause, const Cell& cell, Access access,
                        Plane plane) {
  recorder_.add(fault_of(cause, cell, access, plane),
                uint64_t{1} << cell.page.shift());
}

Races::AtomicSite& Races::atomic_site_in(const Cell& cell, Plane plane) {
  return atomic_sites_[recorder_.site_in(cell.page.stamp(plane, cell.index))];
}

void Races::compare_store(const Cell& cell, uint32_t flags, uint64_t stamp) {
  const uintptr_t variable = cell.touch.region.start + cell.touch.offset;
  const uint32_t thread = Stamp::thread(stamp);
  const Signals::Learnt learnt = order_.signals().learnt_by(thread);
  const Signals::Load* load = order_.signals().last_load(thread, variable);
  if (learnt.has_turn ||
      (load != nullptr ? (flags & __rt::atomic_is_repeatable) != 0
                       : learnt.has_ticket || learnt.is_led_to(variable))) {
    return;
  }
  const auto meets = [&](Plane plane) {
    return !learnt.has_ticket && !is_past(cell, plane);
  };
  if (load == nullptr) {
    if (meets(atomic_write_plane) &&
        is_update(atomic_site_in(cell, atomic_write_plane).flags)) {
      report_pair(Cause::racing_reset, cell, Access::atomic_write,
                  atomic_write_plane);
    }
  } else {
    atomic_sites_[cell.touch.site].load = load->site;
    // Others that have made the same test could have seen the same value.
    const bool is_tested_by_others =
        load->decides && meets(atomic_read_plane) &&
        &atomic_site_in(cell, atomic_read_plane) == &atomic_sites_[load->site];
    if (!is_past(cell, atomic_store_plane) || meets(atomic_write_plane) ||
        is_tested_by_others) {
      report_split(cell, order_.now() | recorder_.stamp_of(cell.touch.site),
                   !is_past(cell, atomic_store_plane) ? atomic_store_plane
                   : meets(atomic_write_plane)        ? atomic_write_plane
                                                      : atomic_read_plane);
    }
  }
  cell.page.slot(atomic_store_plane, cell.index) = stamp;
}

/// It is reported at the store, with the load as its other line.
void Races::report_split(const Cell& cell, uint64_t store, Plane plane) {
  Fault fault =
      fault_of(Cause::split_update, cell, Access::atomic_write, plane);
  if (store == cell.page.stamp(plane, cell.index)) {
    std::swap(fault.thread, fault.other_thread);
  }
  fault.site = recorder_.site_in(store);
  fault.other_site = atomic_sites_[fault.site].load;
  recorder_.add(fault, uint64_t{1} << cell.page.shift());
}

void Races::compare_atomics(const Cell& cell, uint32_t flags, uint64_t stamp) {
  const uintptr_t variable = cell.touch.region.start + cell.touch.offset;
  if ((flags & __rt::atomic_reads) == 0) {
    return compare_store(cell, flags, stamp);
  }
  const Signals::Learnt learnt =
      order_.signals().learnt_by(Stamp::thread(stamp));
  if ((flags & __rt::atomic_waits) != 0 || learnt.is_led_to(variable)) {
    return;
  }
  const bool is_load = !is_update(flags);
  if (!is_past(cell, atomic_store_plane)) {
    const uint64_t store = cell.page.stamp(atomic_store_plane, cell.index);
    const Site load = atomic_site_in(cell, atomic_store_plane).load;
    if (load != 0 && (!is_load || (load == cell.touch.site &&
                                   (flags & __rt::atomic_decides) != 0))) {
      report_split(cell, store, atomic_store_plane);
    } else if (!is_load) {
      report_pair(Cause::racing_reset, cell, Access::atomic_write,
                  atomic_store_plane);
    }
  }
  const Plane other = is_load ? atomic_write_plane : atomic_read_plane;
  if (is_past(cell, other) || learnt.has_ticket) {
    return;
  }
  const uint32_t others = atomic_site_in(cell, other).flags;
  if (((is_load ? flags : others) & __rt::atomic_is_data) != 0 &&
      is_update(is_load ? others : flags)) {
    report_pair(Cause::early_load, cell,
                is_load ? Access::atomic_read : Access::atomic_write, other);
  }
}

}  // namespace metalloid::check
