#include "backend/cuda/reviser.h"

#include <bit>
#include <cstring>

#include "base/environment.h"
#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

/// A smaller launch takes too little time to be worth a compile.
constexpr uint64_t least_fused_threads = 1 << 15;

constexpr uint64_t most_fused_on_axis = 4;

/// Fused groups take up to this much more, and every GPU has room for twice it.
constexpr uint64_t max_fused_memory_bytes = uint64_t{48} << 10;

bool holds(const msl::Supposition& supposition, const Binding& binding) {
  uint64_t bits = 0;
  if (supposition.size_bytes == 0) {
    // An upload is aligned.
    bits =
        binding.is_host_value ? 0 : std::bit_cast<uintptr_t>(binding.address);
    return (bits & supposition.zero_bits) == 0;
  }
  uint64_t offset = supposition.offset_bytes;
  do {
    uint64_t number = 0;
    std::memcpy(&number, static_cast<const char*>(binding.address) + offset,
                supposition.size_bytes);
    bits |= number;
    offset += supposition.stride_bytes;
  } while (supposition.stride_bytes != 0 &&
           offset + supposition.size_bytes <= binding.size_bytes);
  return (bits & supposition.zero_bits) == 0;
}

}  // namespace

SpeedPasses speed_passes() {
  static const SpeedPasses chosen = [] {
    const std::string word =
        environment_variable("METALLOID_CUDA_PASSES").value_or("on");
    if (word != "on" && word != "off" && word != "always") {
      throw ArgumentError(formatted(
          "[compile] METALLOID_CUDA_PASSES is '{}'. Set it to on, off "
          "or always.",
          word));
    }
    return word == "on"    ? SpeedPasses::on
           : word == "off" ? SpeedPasses::off
                           : SpeedPasses::always;
  }();
  return chosen;
}

bool Reviser::revise(const Launch& launch, Variant& variant) const {
  const bool is_weaker = withdraw_permissions(launch, variant);
  return ask_for_fusion(launch, variant) || is_weaker;
}

bool Reviser::withdraw_permissions(const Launch& launch,
                                   Variant& variant) const {
  uint64_t addresses = 0;
  uint64_t integers = 0;
  for (const msl::Supposition& each : notes_.suppositions) {
    if (!holds(each, launch.bindings[each.parameter])) {
      (each.size_bytes == 0 ? addresses : integers) |= uint64_t{1}
                                                       << each.permission;
    }
  }
  if ((addresses | integers) == 0) {
    return false;
  }
  variant.aligned_parameters &= ~(misaligned_ |= addresses);
  variant.divisible_integers &= ~(indivisible_ |= integers);
  return true;
}

/// As many as leave every core a block, and enough warps to hide its waits.
uint8_t Reviser::most_fused_for(const Plan& plan) const {
  const Size3& size = plan.block_size;
  const uint64_t blocks = plan.blocks.x * plan.blocks.y * plan.blocks.z;
  const uint64_t least_threads = has_matrices_ ? 224 : 384;
  const uint64_t least_blocks =
      std::max(compute_units_ * 9 / 10,
               compute_units_ * least_threads / (size.x * size.y * size.z));
  const uint64_t most = most_fused_on_axis * most_fused_on_axis;
  return static_cast<uint8_t>(
      speed_passes() == SpeedPasses::always
          ? most
          : std::bit_floor(
                std::min(blocks / std::max<uint64_t>(least_blocks, 1), most)));
}

bool Reviser::ask_for_fusion(const Launch& launch, Variant& variant) const {
  const Plan& plan = launch.plan;
  if (!notes_.wants_fusion || variant.most_fused[2] != 0 || variant.is_sliced ||
      variant.is_wide ||
      (plan.total_threads < least_fused_threads &&
       speed_passes() != SpeedPasses::always) ||
      plan.blocks.x * plan.blocks.y >= uint64_t{1} << 31 ||
      launch.host_sized_memory_bytes > max_fused_memory_bytes) {
    return false;
  }
  const uint64_t most = most_fused_for(plan);
  const uint64_t x =
      std::bit_floor(std::min({plan.blocks.x, most, most_fused_on_axis}));
  const uint64_t y =
      std::bit_floor(std::min({plan.blocks.y, most, most_fused_on_axis}));
  if (x * y <= 1) {
    return false;
  }
  const Size3 limits = {x, y, std::min(most, x * y)};
  for (size_t axis = 0; axis < 3; ++axis) {
    variant.most_fused.at(axis) = static_cast<uint8_t>(limits[axis]);
    variant.group_size.at(axis) = static_cast<uint16_t>(plan.block_size[axis]);
  }
  return true;
}

}  // namespace metalloid::backend::cuda
