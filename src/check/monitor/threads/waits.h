#pragma once

#include <cstdint>
#include <vector>

#include "backend/cpu/fiber_team.h"
#include "check/monitor/memory/accesses.h"

namespace metalloid::check {

/// Follows the scheduler through barriers and SIMD operations. It gives Order
/// what they order, and reports threads that are missing from them.
class Waits final : public backend::cpu::FiberObserver {
 public:
  Waits(__rt::Hooks& hooks, Order& order, Accesses& accesses, Origins& origins,
        Recorder& recorder)
      : hooks_(hooks),
        order_(order),
        accesses_(accesses),
        origins_(origins),
        recorder_(recorder) {}

  /// These four are of the running thread.
  void wait(int flags, Site site) {
    Thread& thread = running();
    thread.flags = flags;
    thread.site = site;
  }
  void return_early() { running().has_returned = true; }
  void scan_signed() { running().is_signed_scan = true; }
  void end() { leave(Stamp::thread(order_.now())); }

  __rt::LaneShadows& shadows_of(uint32_t thread) { return shadows_[thread]; }

  /// Gives the tag of the value. With a width, there is no such lane at all.
  Tag read_absent_lane(uint32_t thread, Site site, uint32_t lane,
                       uint32_t width = 0);

  void begin_group(const __rt::GroupPlace& group) override;
  void complete(__rt::Lane* lanes, uint32_t active) override;
  void release(__rt::Lane* lanes, uint32_t active) override;
  void open_barrier(__rt::Lane* lanes, const uint32_t* arrived,
                    uint32_t simd_groups) override;

 private:
  struct Thread {
    /// Since its last barrier, from any function.
    bool has_returned = false;

    /// It has been missed at a barrier, and has not come to one since.
    bool has_left = false;

    /// Of what it waits at.
    int flags = 0;
    Site site = 0;
    bool is_signed_scan = false;
  };

  /// Threads that are missing from the next barrier.
  struct Leavers {
    uint32_t count = 0;
    uint32_t first_thread = 0;
  };

  Thread& running() { return threads_[Stamp::thread(order_.now())]; }
  Fault fault_of(Cause cause, uint32_t thread) const;
  void leave(uint32_t thread);
  void read_inactive_lane(const __rt::Lane& lane, uint32_t source,
                          uint64_t mask);
  void check_shuffle(const __rt::Lane* lanes, uint32_t active);
  void check_product(const __rt::Lane* lanes, uint32_t active);
  void check_totals(const __rt::Lane* lanes, uint32_t active, bool is_scan);
  void move_elements(const __rt::Lane* lanes, uint32_t active, uint32_t size,
                     bool is_store);

  __rt::Hooks& hooks_;
  Order& order_;
  Accesses& accesses_;
  Origins& origins_;
  Recorder& recorder_;

  std::vector<Thread> threads_ = std::vector<Thread>(1024);
  std::vector<__rt::LaneShadows> shadows_ =
      std::vector<__rt::LaneShadows>(1024);
  Leavers returned_;
  Leavers gone_past_;
};

}  // namespace metalloid::check
