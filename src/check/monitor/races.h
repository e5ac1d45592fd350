#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "check/monitor/order.h"
#include "check/monitor/recorder.h"
#include "check/monitor/regions.h"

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

    /// False for a read that may be only a part of the copy of a struct.
    bool is_use = true;
  };

  Races(Order& order, Recorder& recorder)
      : order_(order), recorder_(recorder) {}

  void read(const Touch& touch);
  void write(const Touch& touch);
  void atomic(const Touch& touch, bool reads, bool writes);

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

  template <class Visit>
  static void for_each_cell(const Touch& touch, const Visit& visit);

  bool is_past(const Cell& cell, Plane plane) const {
    return order_.relation(cell.page.stamp(plane, cell.index),
                           cell.touch.region.is_threadgroup) ==
           Order::Relation::before;
  }
  bool is_written(const Cell& cell) const {
    return cell.page.last_write(cell.index) >=
           (cell.touch.region.is_threadgroup ? order_.group_start() : 1);
  }

  void compare(const Cell& cell, Access access, Plane plane) {
    if (!is_past(cell, plane)) {
      conflict(cell, access, plane);
    }
  }
  void conflict(const Cell& cell, Access access, Plane plane);
  Fault fault_of(Cause cause, const Cell& cell, Access access,
                 Plane plane) const;
  void compare_atomics(const Cell& cell, bool reads, bool writes);
  void keep_read(const Cell& cell, uint64_t stamp);
  bool is_partly_written(const Touch& touch) const;
  void check_written(const Touch& touch, Access access, uint64_t unwritten);
  void settle_doubts();

  Order& order_;
  Recorder& recorder_;
  std::vector<Doubt> doubts_;

  /// Sites of atomic updates, and of the loads that start a compare-exchange.
  std::set<Site> updating_sites_;
  struct {
    uintptr_t address = 0;
    uint64_t time = 0;
    Site site = 0;
  } last_load_;
};

}  // namespace metalloid::check
