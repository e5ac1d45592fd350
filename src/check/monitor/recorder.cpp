#include "check/monitor/recorder.h"

#include <unistd.h>

#include <algorithm>

namespace metalloid::check {

uint64_t key_of(const Fault& fault) {
  uint64_t key = 0;
  for (const uint64_t part :
       {uint64_t{fault.site} << 32 | fault.other_site,
        uint64_t{reinterpret_cast<uintptr_t>(fault.buffer)},
        static_cast<uint64_t>(fault.cause) << 8 |
            static_cast<uint64_t>(fault.access)}) {
    key = (key ^ key >> 29 ^ part) * 0x9e3779b97f4a7c15;
  }
  return key;
}

Recorder::Recorder(const Program& program, Log& log)
    : log_(log), numbers_(program.site_count()) {}

void Recorder::add(Fault fault, uint64_t size_bytes) {
  fault.lowest = fault.offset;
  fault.highest = fault.offset + static_cast<int64_t>(size_bytes) - 1;
  Fault*& known = known_[key_of(fault)];
  if (known != nullptr) {
    known->lowest = std::min(known->lowest, fault.lowest);
    known->highest = std::max(known->highest, fault.highest);
    known->count += fault.count;
    return;
  }
  if (log_.fault_count + 1 == log_.faults.size()) {
    stop_at(fault);
  }
  known = &log_.faults[log_.fault_count];
  *known = fault;
  ++log_.fault_count;
}

void Recorder::stop_at(Fault fault) {
  fault.lowest = fault.offset;
  fault.highest = fault.offset;
  log_.faults[log_.fault_count++] = fault;
  log_.ending = Log::Ending::stopped;
  _exit(0);
}

}  // namespace metalloid::check
