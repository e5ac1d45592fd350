#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "check/launch.h"

namespace metalloid::check {

/// Picks the groups to run, in order. They are all the launch's if the budget
/// allows. If not, it is spent whole: the grid is cut into as many equal runs
/// as it pays for, and one group of each is drawn. To those are added the
/// groups where faults of size show: the first and last ones, the grid's
/// corners, and both sides of each power of two and of the first cut between
/// slices.
class Sample {
 public:
  /// A group that waits for earlier ones needs them to have run, so then there
  /// are no gaps.
  Sample(const Launch& launch, bool has_gaps);

  /// A row-major number. `accesses` are those that the groups so far have made.
  std::optional<uint64_t> next(uint64_t accesses);

  /// How many there will be, as things stand.
  uint64_t planned() const { return planned_; }

 private:
  uint64_t affordable(uint64_t accesses) const;
  void draw(uint64_t accesses);

  const Plan& plan_;
  const bool has_gaps_;
  const uint64_t total_;
  const uint64_t max_groups_;
  const uint64_t max_accesses_;

  /// The first group that no run so far holds, and the one drawn from the last.
  uint64_t cursor_ = 0;
  std::optional<uint64_t> drawn_;
  uint64_t done_ = 0;
  uint64_t planned_ = 0;

  /// Those still to come, the next one last. None until they are needed.
  std::optional<std::vector<uint64_t>> landmarks_;

  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): a check is repeatable.
  std::mt19937_64 random_;
};

}  // namespace metalloid::check
