#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "check/log.h"
#include "check/monitor/memory/shadow.h"

namespace metalloid::check {

/// Equal for the repeats of a fault.
uint64_t key_of(const Fault& fault);

/// Writes a child's faults to the log, and folds repeats.
class Recorder {
 public:
  Recorder(const Program& program, Log& log);

  /// The site as a part of a stamp. Sites past the last number are unknown.
  uint64_t stamp_of(Site site) {
    uint16_t& number = numbers_[site];
    if (number == 0 && sites_.size() < Stamp::max_sites) {
      number = static_cast<uint16_t>(sites_.size());
      sites_.push_back(site);
    }
    return uint64_t{number} << Stamp::site_shift;
  }

  /// 0 until stamp_of() has been asked for it.
  uint64_t known_stamp_of(Site site) const {
    return uint64_t{numbers_[site]} << Stamp::site_shift;
  }
  Site site_in(uint64_t stamp) const { return sites_[Stamp::site(stamp)]; }

  /// `size_bytes` is the extent of the access, from the fault's offset.
  void add(Fault fault, uint64_t size_bytes = 1);

  /// Ends the process. It is safe in a signal handler.
  [[noreturn]] void stop_at(Fault fault);

 private:
  Log& log_;
  std::vector<uint16_t> numbers_;
  std::vector<Site> sites_ = {0};
  std::unordered_map<uint64_t, Fault*> known_;
};

}  // namespace metalloid::check
