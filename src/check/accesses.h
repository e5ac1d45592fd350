#pragma once

#include <cstdint>

#include "check/privates.h"
#include "check/races.h"

namespace metalloid::check {

/// Sorts each access by the memory that it touches, and checks its bounds.
class Accesses {
 public:
  /// What the running thread may touch outside the regions.
  struct Own {
    uintptr_t stack_top = 0;
    Privates privates;
  };

  Accesses(Regions& regions, Order& order, Recorder& recorder)
      : regions_(regions),
        order_(order),
        recorder_(recorder),
        races_(order, recorder) {}

  /// Memory of the program or the scheduler, which any thread may touch.
  void allow(const void* start, uint64_t size_bytes) {
    allowed_.emplace_back(reinterpret_cast<uintptr_t>(start), size_bytes);
  }

  void run_thread(Own& own) {
    races_.settle();
    own_ = &own;
  }

  /// Within a SIMD operation the library reaches into other lanes' stacks, and
  /// its accesses count as the operation's own. Null ends that.
  void set_operation(const void* pc) { operation_ = pc; }

  /// An aligned access is one whose type promises alignment to its size.
  template <Access access, bool is_aligned, bool also_reads = false>
  void touch(const void* pointer, uint64_t size, const void* pc) {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    last_pc_anywhere_ = pc;
    // Unoptimised code makes most of its accesses to its own stack.
    if (address < own_->stack_top &&
        address > reinterpret_cast<uintptr_t>(__builtin_frame_address(0))) {
      if (!own_->privates.is_empty()) {
        touch_private(access, pointer, size, pc);
      }
      return;
    }
    const Region* region = regions_.find(address);
    if (region == nullptr) {
      touch_other(access, address, pc);
      return;
    }
    ++count_;
    last_pc_ = operation_ != nullptr ? operation_ : pc;
    const uint64_t offset = address - region->start;
    if (offset >= region->size_bytes || size > region->size_bytes - offset) {
      stray(*region, access, offset, size);
      return;
    }
    if (is_aligned && (offset & (size - 1)) != 0) {
      misalign(*region, access, offset, size);
    }
    constexpr bool writes =
        access == Access::write || access == Access::atomic_write;
    if (region->pages == nullptr) {
      if (writes) {
        write_const(*region, access, offset);
      }
      return;
    }
    const Races::Touch touch = {*region, offset, size,
                                recorder_.site_of(last_pc_)};
    if constexpr (access == Access::read) {
      races_.read(touch);
    } else if constexpr (access == Access::write) {
      races_.write(touch);
    } else {
      races_.atomic(touch, also_reads || !writes, writes);
    }
  }

  /// How many touched a region, and the latest of those.
  uint64_t count() const { return count_; }
  const void* last_pc() const { return last_pc_; }

  /// The latest access, counting those to the thread's own memory.
  const void* last_pc_anywhere() const { return last_pc_anywhere_; }

 private:
  Fault fault_of(Cause cause, Access access, const void* pc) const;
  void touch_other(Access access, uintptr_t address, const void* pc);
  void touch_private(Access access, const void* pointer, uint64_t size,
                     const void* pc);
  void stray(const Region& region, Access access, uint64_t offset,
             uint64_t size);
  void misalign(const Region& region, Access access, uint64_t offset,
                uint64_t size);
  [[noreturn]] void write_const(const Region& region, Access access,
                                uint64_t offset);

  Regions& regions_;
  Order& order_;
  Recorder& recorder_;
  Races races_;
  Own* own_ = nullptr;
  const void* operation_ = nullptr;
  const void* last_pc_ = nullptr;
  const void* last_pc_anywhere_ = nullptr;
  uint64_t count_ = 0;
  std::vector<std::pair<uintptr_t, uint64_t>> allowed_;
  std::set<uint64_t> stray_pages_;
};

}  // namespace metalloid::check
