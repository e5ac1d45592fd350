#pragma once

#include <cstdint>
#include <vector>

#include "check/monitor/memory/regions.h"
#include "check/monitor/recorder.h"
#include "check/monitor/threads/order.h"

namespace metalloid::check {

/// Compares each access to writable memory with those before it, to find races
/// and reads of what nothing wrote.
class Races {
 public:
  /// An access within a region's bounds, by the running thread.
  struct Touch {
    const Region& region;
    uint64_t offset;
    uint64_t size;
    Site site;
  };

  Races(const Program& program, Order& order, Recorder& recorder)
      : order_(order),
        recorder_(recorder),
        atomic_sites_(program.site_count()) {}

  /// Gives what is_unwritten() would.
  bool read(const Touch& touch);
  void write(const Touch& touch);

  /// As those two, for an access of one cell that plainly has no fault. If they
  /// give false, they have done nothing. Most of a check's time is spent here.
  [[gnu::always_inline]] bool try_read(const Region& region, uint64_t offset,
                                       uint64_t size, Site site) {
    const ShadowPage& page = region.pages[offset >> ShadowPage::bits];
    const uint64_t index = (offset % ShadowPage::bytes) >> page.shift();
    const bool is_threadgroup = region.is_threadgroup;
    uint64_t* reads = page.cells(read_plane);
    const uint64_t place = recorder_.known_stamp_of(site);
    if (!page.is_one_cell(offset, size) || page.has_atomics() ||
        reads == nullptr || place == 0) {
      return false;
    }
    const uint64_t written = page.stamp(write_plane, index);
    if (!order_.is_plainly_before(written, is_threadgroup) ||
        (region.starts_unwritten &&
         written < (is_threadgroup ? order_.group_start() : 1))) {
      return false;
    }
    if (!order_.is_plainly_before(reads[index], is_threadgroup)) {
      if (!order_.is_plainly_unordered(reads[index]) ||
          page.cells(second_read_plane) == nullptr) {
        return false;
      }
      reads = page.cells(second_read_plane);
    }
    reads[index] = order_.now() | place;
    return true;
  }

  [[gnu::always_inline]] bool try_write(const Region& region, uint64_t offset,
                                        uint64_t size, Site site) {
    const ShadowPage& page = region.pages[offset >> ShadowPage::bits];
    const uint64_t index = (offset % ShadowPage::bytes) >> page.shift();
    uint64_t* writes = page.cells(write_plane);
    const uint64_t place = recorder_.known_stamp_of(site);
    const auto is_before = [&](Plane plane) {
      return order_.is_plainly_before(page.stamp(plane, index),
                                      region.is_threadgroup);
    };
    if (!page.is_one_cell(offset, size) || page.has_atomics() ||
        writes == nullptr || place == 0 || !doubts_.empty() ||
        !is_before(write_plane) || !is_before(read_plane) ||
        !is_before(second_read_plane)) {
      return false;
    }
    writes[index] = order_.now() | place;
    return true;
  }

  /// `flags` are __rt::AtomicFlags. A compare-exchange may not write after all.
  void atomic(const Touch& touch, uint32_t flags, bool writes);

  /// Whether some of it has no value yet.
  bool is_unwritten(const Touch& touch) const;

  /// Sets the byte of `marks` for each such byte.
  void find_unwritten(const Touch& touch, uint8_t* marks) const;

  /// A hook runs before its access, so whether a write changed anything is
  /// known only later. Call this before another thread runs.
  void settle() {
    if (!doubts_.empty()) {
      settle_doubts();
    }
  }

 private:
  /// A conflict that is harmless if the write left the bytes as they were.
  struct Doubt {
    Fault fault;
    const std::byte* address;
    uint64_t size;
    std::array<std::byte, 16> before;
  };

  struct Cell {
    const Touch& touch;
    ShadowPage& page;
    uint64_t index;

    /// In the region.
    uint64_t offset;
  };

  /// What an atomic operation in the code is like.
  struct AtomicSite {
    uint32_t flags = 0;

    /// For a store, the load before it, if the two stand for one update.
    Site load = 0;
  };

  static Cell cell_at(const Touch& touch, ShadowPage& page, uint64_t offset) {
    return {touch, page, (offset % ShadowPage::bytes) >> page.shift(), offset};
  }

  template <class Visit>
  static void for_each_cell(const Touch& touch, const Visit& visit);

  [[gnu::always_inline]] bool is_past(const Cell& cell, Plane plane) const {
    return order_.relation(cell.page.stamp(plane, cell.index),
                           cell.touch.region.is_threadgroup) ==
           Order::Relation::before;
  }
  bool is_written(const Cell& cell) const {
    return cell.page.last_write(cell.index) >=
           (cell.touch.region.is_threadgroup ? order_.group_start() : 1);
  }

  [[gnu::always_inline]] void compare(const Cell& cell, Access access,
                                      Plane plane) {
    if (!is_past(cell, plane)) {
      conflict(cell, access, plane);
    }
  }
  void conflict(const Cell& cell, Access access, Plane plane);
  Fault fault_of(Cause cause, const Cell& cell, Access access,
                 Plane plane) const;

  /// A read that is not ordered before this one is kept. Threads run in order,
  /// so it races with every later write that this one would, but for writes of
  /// its own thread and those past a barrier with the wrong flags. The latest
  /// read covers those.
  [[gnu::always_inline]] bool read_cell(const Cell& cell) {
    compare(cell, Access::read, write_plane);
    if (cell.page.has_atomics()) {
      compare(cell, Access::read, atomic_write_plane);
    }
    cell.page.slot(is_past(cell, read_plane) ? read_plane : second_read_plane,
                   cell.index) = stamp_of(cell.touch);
    return cell.touch.region.starts_unwritten && !is_written(cell);
  }

  [[gnu::always_inline]] void write_cell(const Cell& cell) {
    compare(cell, Access::write, write_plane);
    compare(cell, Access::write, read_plane);
    compare(cell, Access::write, second_read_plane);
    if (cell.page.has_atomics()) {
      compare(cell, Access::write, atomic_write_plane);
      compare(cell, Access::write, atomic_read_plane);
    }
    cell.page.slot(write_plane, cell.index) = stamp_of(cell.touch);
  }

  uint64_t stamp_of(const Touch& touch) {
    return order_.now() | recorder_.stamp_of(touch.site);
  }

  // atomics.cpp has these.
  void compare_atomics(const Cell& cell, uint32_t flags, uint64_t stamp);
  void compare_store(const Cell& cell, uint32_t flags, uint64_t stamp);
  AtomicSite& atomic_site_in(const Cell& cell, Plane plane);
  void report_pair(Cause cause, const Cell& cell, Access access, Plane plane);
  void report_split(const Cell& cell, uint64_t store, Plane plane);

  void settle_doubts();

  Order& order_;
  Recorder& recorder_;
  std::vector<Doubt> doubts_;
  std::vector<AtomicSite> atomic_sites_;
};

}  // namespace metalloid::check
