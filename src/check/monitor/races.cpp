#include "check/monitor/races.h"

#include <algorithm>
#include <cstring>

namespace metalloid::check {
namespace {

constexpr std::array<Access, plane_count> access_of_plane = {
    Access::write, Access::read, Access::read, Access::atomic_write,
    Access::atomic_read};

}  // namespace

template <class Visit>
[[gnu::always_inline]] inline void Races::for_each_cell(const Touch& touch,
                                                        const Visit& visit) {
  const uint64_t end = touch.offset + touch.size;
  for (uint64_t offset = touch.offset; offset < end;) {
    ShadowPage& page = touch.region.pages[offset >> ShadowPage::bits];
    page.fit(offset, end - offset);
    visit(Cell{touch, page, (offset % ShadowPage::bytes) >> page.shift(),
               offset});
    offset += uint64_t{1} << page.shift();
  }
}

[[gnu::flatten]] void Races::read(const Touch& touch) {
  const uint64_t stamp = order_.now() | recorder_.stamp_of(touch.site);
  uint64_t unwritten = 0;
  for_each_cell(touch, [&](const Cell& cell) {
    compare(cell, Access::read, write_plane);
    if (cell.page.has_atomics()) {
      compare(cell, Access::read, atomic_write_plane);
    }
    if (touch.region.starts_unwritten && !is_written(cell)) {
      unwritten += uint64_t{1} << cell.page.shift();
    }
    keep_read(cell, stamp);
  });
  if (unwritten != 0) {
    check_written(touch, Access::read, unwritten);
  }
}

/// A read that is not ordered before this one is kept. Threads run in order,
/// so it races with every later write that this one would, but for writes of
/// its own thread and those past a barrier with the wrong flags. The latest
/// read covers those.
void Races::keep_read(const Cell& cell, uint64_t stamp) {
  cell.page.slot(is_past(cell, read_plane) ? read_plane : second_read_plane,
                 cell.index) = stamp;
}

[[gnu::flatten]] void Races::write(const Touch& touch) {
  settle();
  const uint64_t stamp = order_.now() | recorder_.stamp_of(touch.site);
  for_each_cell(touch, [&](const Cell& cell) {
    compare(cell, Access::write, write_plane);
    compare(cell, Access::write, read_plane);
    compare(cell, Access::write, second_read_plane);
    if (cell.page.has_atomics()) {
      compare(cell, Access::write, atomic_write_plane);
      compare(cell, Access::write, atomic_read_plane);
    }
    cell.page.slot(write_plane, cell.index) = stamp;
  });
}

[[gnu::flatten]] void Races::atomic(const Touch& touch, bool reads,
                                    bool writes) {
  settle();
  const uint64_t stamp = order_.now() | recorder_.stamp_of(touch.site);
  const Access access = writes ? Access::atomic_write : Access::atomic_read;
  const Plane plane = writes ? atomic_write_plane : atomic_read_plane;
  uint64_t unwritten = 0;
  for_each_cell(touch, [&](const Cell& cell) {
    compare(cell, access, write_plane);
    if (writes) {
      compare(cell, access, read_plane);
      compare(cell, access, second_read_plane);
    }
    if (reads && touch.region.starts_unwritten && !is_written(cell)) {
      unwritten += uint64_t{1} << cell.page.shift();
    }
    if (touch.region.is_threadgroup) {
      compare_atomics(cell, reads, writes);
    }
    if (is_past(cell, plane)) {
      cell.page.slot(plane, cell.index) = stamp;
    }
  });
  if (unwritten != 0) {
    check_written(touch, access, unwritten);
  }
  order_.atomic_access(reads, writes);
}

/// Atomics never race. But a group that sums into threadgroup memory still
/// needs barriers after it sets the counters, and before it reads them.
[[gnu::noinline]] void Races::compare_atomics(const Cell& cell, bool reads,
                                              bool writes) {
  const Site site = cell.touch.site;
  const uintptr_t address = cell.touch.region.start + cell.offset;
  if (!writes) {
    last_load_ = {address, order_.now(), site};
  } else if (reads) {
    updating_sites_.insert(site);
    if (last_load_.address == address && last_load_.time == order_.now()) {
      updating_sites_.insert(last_load_.site);
    }
  }
  for (const Plane plane : {atomic_write_plane, atomic_read_plane}) {
    const Site other = recorder_.site_in(cell.page.stamp(plane, cell.index));
    if (other != site && !is_past(cell, plane) &&
        (writes || plane == atomic_write_plane) &&
        updating_sites_.contains(site) != updating_sites_.contains(other)) {
      recorder_.add(
          fault_of(Cause::unordered_atomics, cell,
                   writes ? Access::atomic_write : Access::atomic_read, plane));
    }
  }
}

Fault Races::fault_of(Cause cause, const Cell& cell, Access access,
                      Plane plane) const {
  const uint64_t other = cell.page.stamp(plane, cell.index);
  Fault fault = {.cause = cause,
                 .access = access,
                 .other_access = access_of_plane[plane],
                 .site = cell.touch.site,
                 .other_site = recorder_.site_in(other),
                 .thread = order_.running(),
                 .other_thread = order_.thread_of(other)};
  cell.touch.region.describe(fault, static_cast<int64_t>(cell.offset));
  return fault;
}

[[gnu::noinline]] void Races::conflict(const Cell& cell, Access access,
                                       Plane plane) {
  const Region& region = cell.touch.region;
  const uint64_t size = uint64_t{1} << cell.page.shift();
  const bool is_unordered =
      order_.relation(cell.page.stamp(plane, cell.index),
                      region.is_threadgroup) == Order::Relation::unordered;
  const Fault fault =
      fault_of(is_unordered ? Cause::race : Cause::race_past_barrier, cell,
               access, plane);
  if (access != Access::write || is_past(cell, write_plane)) {
    recorder_.add(fault, size);
    return;
  }
  const auto* address =
      reinterpret_cast<std::byte*>(region.start + cell.offset);
  doubts_.push_back({fault, address, size, {}});
  std::copy_n(address, size, doubts_.back().before.begin());
}

[[gnu::noinline]] void Races::settle_doubts() {
  const bool is_unchanged =
      std::ranges::all_of(doubts_, [](const Doubt& doubt) {
        return std::memcmp(doubt.address, doubt.before.data(), doubt.size) == 0;
      });
  for (Doubt& doubt : doubts_) {
    if (is_unchanged) {
      doubt.fault.cause = Cause::same_value;
    }
    if (!is_unchanged || doubt.fault.other_access == Access::write) {
      recorder_.add(doubt.fault, doubt.size);
    }
  }
  doubts_.clear();
}

/// Of the element that the access starts in.
bool Races::is_partly_written(const Touch& touch) const {
  const Region& region = touch.region;
  Fault place;
  region.describe(place, static_cast<int64_t>(touch.offset));
  const uint64_t begin =
      touch.offset -
      std::min(touch.offset,
               static_cast<uint64_t>(place.offset) % place.element_bytes);
  const uint64_t size =
      std::min(place.element_bytes, region.size_bytes - begin);
  bool has_any = false;
  for_each_cell({region, begin, size, touch.site}, [&](const Cell& cell) {
    has_any = has_any || is_written(cell);
  });
  return has_any;
}

[[gnu::noinline]] void Races::check_written(const Touch& touch, Access access,
                                            uint64_t unwritten) {
  if (touch.region.may_have_padding &&
      (unwritten < touch.size || (!touch.is_use && is_partly_written(touch)))) {
    return;
  }
  uint64_t first = touch.offset + touch.size;
  for_each_cell(touch, [&](const Cell& cell) {
    first = is_written(cell) ? first : std::min(first, cell.offset);
  });
  Fault fault = {.cause = Cause::uninitialized,
                 .access = access,
                 .site = touch.site,
                 .thread = order_.running()};
  // An atomic update has written its cell by now.
  touch.region.describe(
      fault, static_cast<int64_t>(
                 first < touch.offset + touch.size ? first : touch.offset));
  recorder_.add(fault, unwritten);
}

}  // namespace metalloid::check
