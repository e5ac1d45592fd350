#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "check/monitor/privates.h"
#include "check/monitor/races.h"

namespace metalloid::check {

/// Sorts each access by the memory that it touches, and checks its bounds.
class Accesses {
 public:
  Accesses(Regions& regions, Order& order, Recorder& recorder)
      : regions_(regions),
        order_(order),
        recorder_(recorder),
        races_(order, recorder) {}

  /// The accesses that follow are those of this thread of the group.
  void run_thread(uint32_t index) {
    order_.run_thread(index);
    own_ = &privates_[index];
  }

  /// Call it before the running thread stops.
  void settle() { races_.settle(); }
  Privates& own() { return *own_; }

  /// `is_use` is false for an atomic store, and for a read that only copies.
  template <Access access, bool is_use = true>
  void touch(const void* pointer, uint64_t size, uint32_t alignment,
             Site site) {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    constexpr bool writes =
        access == Access::write || access == Access::atomic_write;
    last_site_ = site;
    const Region* region = regions_.find(address);
    if (region == nullptr) {
      touch_other(access, is_use, pointer, size);
      return;
    }
    ++count_;
    const uint64_t offset = address - region->start;
    if (offset >= region->size_bytes || size > region->size_bytes - offset) {
      stray(*region, access, offset, size);
      return;
    }
    if ((offset & (alignment - 1)) != 0) {
      misalign(*region, access, offset, size, alignment);
    }
    if (region->pages == nullptr) {
      if (writes) {
        write_const(*region, access, offset);
      }
      return;
    }
    const Races::Touch touch = {*region, offset, size, site, is_use};
    if constexpr (access == Access::read) {
      races_.read(touch);
    } else if constexpr (access == Access::write) {
      races_.write(touch);
    } else {
      races_.atomic(touch, is_use, writes);
    }
  }

  /// Of a variable that was declared with no value.
  void read_local(const void* pointer, uint64_t size, bool is_use, Site site);

  /// Reports an access outside a private variable, and gives zeros to use
  /// instead.
  void* stray_private(uint64_t size, Site site);

  /// How many touched a region.
  uint64_t count() const { return count_; }
  Site last_site() const { return last_site_; }

 private:
  Fault fault_of(Cause cause, Access access) const;
  void touch_other(Access access, bool is_use, const void* pointer,
                   uint64_t size);
  void stray(const Region& region, Access access, uint64_t offset,
             uint64_t size);
  void misalign(const Region& region, Access access, uint64_t offset,
                uint64_t size, uint32_t alignment);
  [[noreturn]] void write_const(const Region& region, Access access,
                                uint64_t offset);

  Regions& regions_;
  Order& order_;
  Recorder& recorder_;
  Races races_;
  std::vector<Privates> privates_ = std::vector<Privates>(1024);
  Privates* own_ = nullptr;
  Site last_site_ = 0;
  uint64_t count_ = 0;
  std::set<uint64_t> stray_pages_;
  Mapping spare_;
};

}  // namespace metalloid::check
