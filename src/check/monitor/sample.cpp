#include "check/monitor/sample.h"

#include <algorithm>
#include <set>

namespace metalloid::check {
namespace {

constexpr uint64_t groups_at_each_end = 16;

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

}  // namespace

std::vector<uint64_t> sample_of(const Plan& plan) {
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
  return {groups.begin(), groups.end()};
}

}  // namespace metalloid::check
