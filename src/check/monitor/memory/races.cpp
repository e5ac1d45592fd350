#include "check/monitor/memory/races.h"

#include <algorithm>
#include <cstring>

namespace metalloid::check {
namespace {

constexpr std::array<Access, plane_count> access_of_plane = {
    Access::write,        Access::read,        Access::read,
    Access::atomic_write, Access::atomic_read, Access::atomic_write};

}  // namespace

template <class Visit>
[[gnu::always_inline]] inline void Races::for_each_cell(const Touch& touch,
                                                        const Visit& visit) {
  const uint64_t end = touch.offset + touch.size;
  for (uint64_t offset = touch.offset; offset < end;) {
    ShadowPage& page = touch.region.pages[offset >> ShadowPage::bits];
    page.fit(offset, end - offset);
    visit(cell_at(touch, page, offset));
    offset += uint64_t{1} << page.shift();
  }
}

bool Races::read(const Touch& touch) {
  bool has_unwritten = false;
  for_each_cell(touch,
                [&](const Cell& cell) { has_unwritten |= read_cell(cell); });
  return has_unwritten;
}

void Races::write(const Touch& touch) {
  settle();
  for_each_cell(touch, [&](const Cell& cell) { write_cell(cell); });
}

void Races::atomic(const Touch& touch, uint32_t flags, bool writes) {
  settle();
  const uint64_t stamp = stamp_of(touch);
  const Access access = writes ? Access::atomic_write : Access::atomic_read;
  const Plane plane = writes ? atomic_write_plane : atomic_read_plane;
  atomic_sites_[touch.site].flags = flags;
  for_each_cell(touch, [&](const Cell& cell) {
    compare(cell, access, write_plane);
    if (writes) {
      compare(cell, access, read_plane);
      compare(cell, access, second_read_plane);
    }
    if (cell.offset == touch.offset) {
      compare_atomics(
          cell, writes ? flags : flags & ~uint32_t{__rt::atomic_writes}, stamp);
    }
    if (is_past(cell, plane)) {
      cell.page.slot(plane, cell.index) = stamp;
    }
  });
  order_.atomic_access(touch.region.start + touch.offset, flags, writes,
                       touch.site);
}

bool Races::is_unwritten(const Touch& touch) const {
  bool has_any = false;
  if (touch.region.starts_unwritten) {
    for_each_cell(touch,
                  [&](const Cell& cell) { has_any |= !is_written(cell); });
  }
  return has_any;
}

void Races::find_unwritten(const Touch& touch, uint8_t* marks) const {
  for_each_cell(touch, [&](const Cell& cell) {
    if (!is_written(cell)) {
      std::memset(marks + (cell.offset - touch.offset), 0xff,
                  size_t{1} << cell.page.shift());
    }
  });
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

}  // namespace metalloid::check
