#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "metalloid/argument.h"
#include "metalloid/device.h"
#include "metalloid/grid.h"

namespace metalloid::test {

inline uint64_t volume_of(const Size3& size) {
  return size.x * size.y * size.z;
}

inline uint64_t divided_up(uint64_t count, uint64_t step) {
  return (count + step - 1) / step;
}

/// The index of a position in a box, with x varying fastest.
inline uint64_t index_in(const Size3& box, const Size3& position) {
  return position.x + box.x * (position.y + box.y * position.z);
}

inline Size3 position_in(const Size3& box, uint64_t index) {
  return {index % box.x, index / box.x % box.y, index / box.x / box.y};
}

inline Numbers numbers_of(const Size3& size) {
  return {size.x, size.y, size.z};
}

/// Where one thread stands in an unsliced launch, by MSL's definitions.
struct Place {
  Place(const Size3& threads, const Size3& group_size, uint64_t thread)
      : position(position_in(threads, thread)) {
    for (size_t axis = 0; axis < 3; ++axis) {
      groups[axis] = divided_up(threads[axis], group_size[axis]);
      group[axis] = position[axis] / group_size[axis];
      local[axis] = position[axis] % group_size[axis];
      origin[axis] = position[axis] - local[axis];
      size[axis] = std::min(group_size[axis], threads[axis] - origin[axis]);
    }
    index = index_in(size, local);
  }

  /// The grid position of another thread of this group.
  Size3 position_of(uint64_t index_in_group) const {
    const Size3 other = position_in(size, index_in_group);
    return {origin.x + other.x, origin.y + other.y, origin.z + other.z};
  }

  Size3 position, groups, group, local, origin;

  /// Reduced at the grid's edges.
  Size3 size;
  uint64_t index = 0;
};

/// Limits under which a dispatch holds at most `groups` on each axis.
inline DeviceOptions at_most_groups(uint64_t groups) {
  return {.limits = Limits{.max_groups_per_axis = {groups, groups, groups}}};
}

}  // namespace metalloid::test
