#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "check/monitor/recorder.h"

namespace metalloid::check {

/// Tells 32-bit arithmetic that wraps on its way to an address from a hash. A
/// wrapped value is followed through sums and products; a hash goes through a
/// mask, a shift or a remainder before it is an index, and so is lost.
class Wraps {
 public:
  void begin_thread(uint32_t thread) { threads_[thread].count = 0; }
  bool has_any(uint32_t thread) const { return threads_[thread].count != 0; }

  /// The fault has the operands and the operator.
  void wrapped(const Fault& fault);
  void derive(uint32_t thread, uint64_t a, uint64_t b, uint64_t result);
  void use_as_offset(uint32_t thread, uint64_t value, Site site);

  void report(Recorder& recorder) const;

 private:
  struct Tally {
    Fault first;
    uint64_t wraps = 0;
    uint64_t offsets = 0;
  };

  struct Value {
    uint64_t value;
    Tally* tally;
    uint32_t a;
    uint32_t b;
  };

  /// A thread's latest wraps, and apart from them what it made of those.
  struct Thread {
    std::array<Value, 8> wrapped;
    std::array<Value, 8> derived;
    uint64_t count;
    uint64_t derived_count;
    uint64_t group;

    const Value* find(uint64_t value) const;
  };

  std::vector<Thread> threads_ = std::vector<Thread>(1024);
  std::map<Site, Tally> tallies_;
};

}  // namespace metalloid::check
