#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "check/log.h"

namespace metalloid::check {

/// What the threads of the running group have learnt from atomics, with fences
/// or without. One that acts on what it has read is not there by luck.
class Signals {
 public:
  struct Learnt {
    /// It has waited for another thread, or has tried for a lock.
    bool has_turn = false;

    /// It has branched on the result of an update, as the last group does.
    bool has_ticket = false;

    /// A variable that it has branched on, and whether there are others.
    uintptr_t hint = 0;
    bool has_more_hints = false;

    /// Whether anything but the variable itself may have told it to go there.
    bool is_led_to(uintptr_t variable) const {
      return has_turn || has_more_hints || (hint != 0 && hint != variable);
    }
    void merge(const Learnt& other);
  };

  /// A load whose result the thread has used.
  struct Load {
    uintptr_t variable = 0;
    Site site = 0;
    bool decides = false;
  };

  bool is_active() const { return !threads_.empty(); }
  void begin_group(uint32_t threads);

  /// Threads that meet tell each other what they have learnt.
  void share(uint32_t first, uint32_t count);

  /// `flags` are __rt::AtomicFlags.
  void note(uint32_t thread, uintptr_t variable, uint32_t flags, Site site);
  Learnt learnt_by(uint32_t thread) const;

  /// The thread's last access to the variable, if that was a load.
  const Load* last_load(uint32_t thread, uintptr_t variable) const;

 private:
  struct Thread {
    Learnt learnt;
    std::array<Load, 4> loads;
    uint32_t load_count = 0;
  };

  /// Empty until one of them has used an atomic's result.
  std::vector<Thread> threads_;
  uint32_t count_ = 0;
};

}  // namespace metalloid::check
