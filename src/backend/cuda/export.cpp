#include "backend/cuda/export.h"

#include <bit>

#include "backend/cuda/queue.h"
#include "backend/cuda/variants.h"
#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

/// A box of at least `count` blocks, with few to spare.
Size3 fold(uint64_t count, const Size3& most, const std::string& kernel) {
  const uint64_t limit = most.x * most.y * most.z;
  if (count > limit) {
    throw LaunchError(
        formatted("[export] '{}' has {}, but one dispatch holds {}. Use a "
                  "smaller grid.",
                  kernel, count_of(count, "group"), with_commas(limit)),
        count, limit);
  }
  const uint64_t rows = divide_rounding_up(count, most.x);
  const uint64_t z = divide_rounding_up(rows, most.y);
  const uint64_t y = divide_rounding_up(rows, z);
  return {divide_rounding_up(count, y * z), y, z};
}

std::array<int32_t, scalar_count> scalars_of(const Plan& plan) {
  std::array<int32_t, scalar_count> scalars{};
  size_t next = 0;
  for (size_t axis = 0; axis < 3; ++axis) {
    for (const uint64_t word :
         {plan.threads[axis], plan.threads[axis] >> 32, plan.blocks[axis],
          plan.blocks[axis] >> 32, plan.block_size[axis]}) {
      scalars.at(next++) = static_cast<int32_t>(word);
    }
  }
  return scalars;
}

}  // namespace

Dispatch one_dispatch(const msl::Entry& entry, const Plan& plan, Size3 most) {
  Variant variant = numbering_variant(entry.traits, plan);
  const Size3& size = plan.block_size;
  const uint64_t volume = size.x * size.y * size.z;
  // Nothing here gets to see whether the compiler left room for the block.
  variant.leave_room_for(volume);
  const Size3 block = variant.computes_numbering ? Size3{volume} : size;
  most.x /= block.x;

  Size3 blocks = plan.blocks;
  if (blocks.x > most.x || blocks.y > most.y || blocks.z > most.z) {
    variant.is_sliced = true;
    blocks = fold(blocks.x * blocks.y * blocks.z, most, entry.name);
  }
  return {variant, blocks, block, scalars_of(plan)};
}

void append_guards(Queue& queue, const msl::Entry& entry,
                   const std::string& key, std::span<const Binding> bindings,
                   std::vector<int32_t>& scalars) {
  // A fault names its entry, perhaps after the kernel has gone.
  static auto& entries = *new OnceMap<std::string, msl::Entry>;
  auto& stream = static_cast<CudaQueue&>(queue);
  const Context::Scope scope(stream.context());
  stream.throw_earlier_fault();
  const auto append = [&](const auto& pair) {
    const auto words = std::bit_cast<std::array<int32_t, 4>>(pair);
    scalars.insert(scalars.end(), words.begin(), words.end());
  };
  append(__rt::Guards{stream.context().fault_report().device_address(),
                      &entries.get(key, [&] { return entry; })});
  for (const Binding& binding : bindings) {
    append(__rt::Bounds{binding.lead_bytes, binding.bounds_bytes});
  }
}

}  // namespace metalloid::backend::cuda
