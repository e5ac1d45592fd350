#include "metalloid/plan.h"

#include <algorithm>

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid {
namespace {

uint64_t slices_on(const Plan& plan, size_t axis) {
  return divide_rounding_up(plan.blocks[axis],
                            std::max<uint64_t>(plan.blocks_per_slice[axis], 1));
}

}  // namespace

uint64_t Plan::slice_count() const {
  if (blocks == blocks_per_slice && total_threads != 0) {
    return 1;
  }
  return slices_on(*this, 0) * slices_on(*this, 1) * slices_on(*this, 2);
}

Slice Plan::slice(uint64_t index) const {
  const uint64_t count = slice_count();
  if (index >= count) {
    throw ArgumentError(
        formatted("[slice] There is no slice {} in a plan of {}. Give an index "
                  "below slice_count().",
                  with_commas(index), count_of(count, "slice")),
        index, count);
  }
  if (count == 1) {
    return {.blocks = blocks, .threads = threads};
  }
  Slice result;
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t slices = slices_on(*this, axis);
    const uint64_t first = index % slices * blocks_per_slice[axis];
    index /= slices;
    result.first_block[axis] = first;
    result.blocks[axis] =
        std::min(blocks_per_slice[axis], blocks[axis] - first);
    result.threads[axis] =
        std::min(saturating_multiply(result.blocks[axis], block_size[axis]),
                 threads[axis] - first * block_size[axis]);
  }
  return result;
}

std::string to_string(const Plan& plan) {
  std::string text =
      formatted("threads     {}, {} in all\ngroups      {}\ngroup size  {}\n",
                to_string(plan.threads), with_commas(plan.total_threads),
                to_string(plan.groups), to_string(plan.group_size));
  const bool is_packed = plan.block_size != plan.group_size;
  if (is_packed) {
    text += formatted("packed in   {} blocks of {}\n", to_string(plan.blocks),
                      to_string(plan.block_size));
  }
  for (const auto& [index, bytes] : plan.threadgroup_memory) {
    text += formatted("memory      {} for threadgroup({})\n",
                      count_of(bytes, "byte"), index);
  }
  if (!plan.method.empty()) {
    text += formatted("runs        {}\n", plan.method);
  }
  text += formatted("slices      {}", with_commas(plan.slice_count()));
  if (plan.slice_count() > 1) {
    text +=
        formatted(", each of at most {} {}", to_string(plan.blocks_per_slice),
                  is_packed ? "blocks" : "groups");
  }
  return text;
}

}  // namespace metalloid
