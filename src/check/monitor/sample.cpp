#include "check/monitor/sample.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/checked.h"

namespace metalloid::check {
namespace {

constexpr uint64_t groups_at_each_end = 16;
constexpr uint64_t accesses_per_thread = 128;

/// Adds the two groups that meet at `edge`, where they exist.
void add_sides(std::set<uint64_t>& groups, uint64_t edge, uint64_t count) {
  for (const uint64_t group : {edge - 1, edge}) {
    if (group < count) {
      groups.insert(group);
    }
  }
}

std::set<uint64_t> boundaries_on(const Plan& plan, size_t axis) {
  const uint64_t count = plan.groups[axis];
  const uint64_t size = plan.group_size[axis];
  std::set<uint64_t> groups;
  add_sides(groups, count - 1, count);
  add_sides(groups, plan.blocks_per_slice[axis] * plan.block_size[axis] / size,
            count);
  for (uint64_t power = 1; power != 0; power *= 2) {
    add_sides(groups, power, count);
    add_sides(groups, power / size, count);
  }
  return groups;
}

/// From the last to the first.
std::vector<uint64_t> landmarks_of(const Plan& plan) {
  const Size3& counts = plan.groups;
  const uint64_t total = counts.x * counts.y * counts.z;
  std::set<uint64_t> groups;
  for (uint64_t step = 0; step < std::min(total, groups_at_each_end); ++step) {
    groups.insert({step, total - 1 - step});
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    for (const uint64_t boundary : boundaries_on(plan, axis)) {
      for (uint32_t corner = 0; corner < 8; ++corner) {
        Size3 place;
        for (size_t other = 0; other < 3; ++other) {
          place[other] = (corner >> other & 1) * (counts[other] - 1);
        }
        place[axis] = boundary;
        groups.insert(place.x + counts.x * (place.y + counts.y * place.z));
      }
    }
  }
  return {groups.rbegin(), groups.rend()};
}

}  // namespace

Sample::Sample(const Launch& launch, bool has_gaps)
    : plan_(launch.plan),
      has_gaps_(has_gaps),
      total_(plan_.groups.x * plan_.groups.y * plan_.groups.z),
      max_groups_(plan_.total_threads <= launch.options.max_threads
                      ? total_
                      : std::max<uint64_t>(
                            launch.options.max_threads /
                                (plan_.group_size.x * plan_.group_size.y *
                                 plan_.group_size.z),
                            1)),
      max_accesses_(saturating_multiply(launch.options.max_threads,
                                        accesses_per_thread)) {}

uint64_t Sample::affordable(uint64_t accesses) const {
  const uint64_t groups = max_groups_ - std::min(done_, max_groups_);
  // The first few may be unlike the rest, and are no reason to skip any.
  if (done_ == 0 || (max_groups_ == total_ &&
                     accesses <= max_accesses_ / accesses_per_thread)) {
    return groups;
  }
  return std::min(groups, (max_accesses_ - std::min(accesses, max_accesses_)) /
                              std::max<uint64_t>(accesses / done_, 1));
}

void Sample::draw(uint64_t accesses) {
  const uint64_t left = total_ - cursor_;
  uint64_t count = std::min(affordable(accesses), left);
  planned_ = done_ + count;
  if (count < left && has_gaps_ && !landmarks_) {
    landmarks_ = landmarks_of(plan_);
    std::erase_if(*landmarks_, [&](uint64_t group) { return group < cursor_; });
  }
  if (landmarks_) {
    planned_ = std::max(planned_, done_ + landmarks_->size());
    count -= count < left ? std::min<uint64_t>(count, landmarks_->size()) : 0;
  }
  if (count == 0) {
    cursor_ = total_;
  } else if (count == left || !has_gaps_) {
    drawn_ = cursor_++;
  } else {
    const uint64_t length =
        left / count + (random_() % count < left % count ? 1 : 0);
    drawn_ = cursor_ + random_() % length;
    cursor_ += length;
  }
}

std::optional<uint64_t> Sample::next(uint64_t accesses) {
  if (!drawn_ && cursor_ < total_) {
    draw(accesses);
  }
  ++done_;
  if (landmarks_ && !landmarks_->empty() &&
      landmarks_->back() <= drawn_.value_or(total_)) {
    const uint64_t landmark = landmarks_->back();
    landmarks_->pop_back();
    if (drawn_ != landmark) {
      return landmark;
    }
  }
  return std::exchange(drawn_, std::nullopt);
}

}  // namespace metalloid::check
