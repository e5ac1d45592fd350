#include "backend/cuda/variants.h"

#include <algorithm>
#include <bit>

#include "backend/cuda/reviser.h"
#include "backend/geometry.h"
#include "base/checked.h"
#include "prelude/entry/faults.h"

namespace metalloid::backend::cuda {
namespace {

constexpr uint64_t max_block_depth = 64;
constexpr uint64_t warp_size = 32;

bool has_edge(const Plan& plan, size_t axis) {
  return plan.blocks[axis] * plan.block_size[axis] != plan.threads[axis];
}

/// Edge blocks count as whole, since surplus threads work out a position too.
bool is_wide(const Plan& plan) {
  const auto end_of = [&](size_t axis) {
    return saturating_multiply(plan.blocks[axis], plan.block_size[axis]);
  };
  return std::max({end_of(0), end_of(1), end_of(2)}) > 0xffffffff;
}

/// A kernel that cannot see groups mostly runs on grids of any length. One test
/// of x costs it next to nothing, and spares a compile for each kind of length.
uint8_t usual_edge_axes(const msl::EntryTraits& traits) {
  return traits.sees_groups() ? 0 : 1;
}

void choose_numbering(const msl::EntryTraits& traits, const Plan& plan,
                      Variant& variant) {
  const Size3& size = plan.block_size;
  const bool on_x = has_edge(plan, 0);
  const bool on_y = has_edge(plan, 1);
  if (on_y || has_edge(plan, 2)) {
    variant.edge_axes = 3;
  } else {
    variant.edge_axes = on_x ? 1 : usual_edge_axes(traits);
  }
  // A short row would leave gaps among the hardware's lanes.
  const bool leaves_gaps =
      (on_x && size.y * size.z > 1) || (on_y && size.z > 1);
  if (size.z > max_block_depth || (leaves_gaps && traits.sees_groups())) {
    variant.computes_numbering = true;
    variant.edge_axes = 3;
  }
  if (traits.simd_operations && variant.edge_axes == 0 &&
      size.x * size.y * size.z % warp_size == 0) {
    variant.has_whole_simdgroups = true;
    // Tensor cores need the lanes in another order.
    variant.computes_numbering = traits.simdgroup_matrices;
  }
}

bool is_small_reference(const msl::EntryParameter& parameter) {
  return parameter.is_reference && parameter.type.is_enabled &&
         parameter.type.size_bytes <= Variant::small_value_bytes;
}

void choose_passing(const msl::Entry& entry, const Launch& launch,
                    uint64_t room, Variant& variant) {
  const size_t count =
      std::min(entry.parameters.size(), variant.inline_values.size());
  for (size_t index = 0; index < count; ++index) {
    const msl::EntryParameter& parameter = entry.parameters[index];
    const msl::ParameterType& type = parameter.type;
    const Binding& binding = launch.bindings[index];
    if (!binding.is_host_value || !type.is_enabled) {
      continue;
    }
    const bool is_exact = is_small_reference(parameter);
    const uint64_t bytes =
        is_exact ? type.size_bytes : bucket_bytes(binding.size_bytes);
    const uint64_t padded =
        bytes + std::max<uint64_t>(type.alignment_bytes, 16);
    if (bytes <= max_bucket_bytes && padded <= room) {
      room -= padded;
      variant.inline_values[index] =
          is_exact ? Variant::if_small
                   : static_cast<uint8_t>(std::countr_zero(bytes));
    }
  }
}

/// Most launches have round addresses and strides. Code that takes them for
/// granted says so, and Reviser holds each launch to it.
void allow_speed(Variant& variant) {
  variant.is_plain = speed_passes() == SpeedPasses::off;
  if (!variant.is_plain) {
    variant.aligned_parameters = variant.divisible_integers = ~uint64_t{0};
  }
}

}  // namespace

Variant likeliest_variant(const msl::Entry& entry) {
  Variant variant = {.edge_axes = usual_edge_axes(entry.traits),
                     .computes_numbering = entry.traits.simdgroup_matrices,
                     .has_whole_simdgroups = entry.traits.simd_operations,
                     .is_distinct = true};
  allow_speed(variant);
  const size_t count =
      std::min(entry.parameters.size(), variant.inline_values.size());
  for (size_t index = 0; index < count; ++index) {
    const msl::EntryParameter& parameter = entry.parameters[index];
    if (is_constant_reference(parameter) && is_small_reference(parameter)) {
      variant.inline_values[index] = Variant::if_small;
    }
  }
  return variant;
}

Variant numbering_variant(const msl::EntryTraits& traits, const Plan& plan) {
  Variant variant = {.is_wide = is_wide(plan),
                     .is_plain = speed_passes() == SpeedPasses::off};
  choose_numbering(traits, plan, variant);
  return variant;
}

Variant variant_for(const msl::Entry& entry, const Launch& launch,
                    uint64_t max_parameter_bytes) {
  const Plan& plan = launch.plan;
  Variant variant = numbering_variant(entry.traits, plan);
  variant.is_sliced = plan.blocks != plan.blocks_per_slice;
  variant.is_distinct = launch.is_distinct;
  allow_speed(variant);
  const uint64_t taken =
      sizeof(__rt::Geometry) + sizeof(__rt::Guards) +
      (sizeof(void*) + sizeof(__rt::Bounds)) * entry.parameters.size();
  choose_passing(entry, launch,
                 max_parameter_bytes - std::min(taken, max_parameter_bytes),
                 variant);
  return variant;
}

}  // namespace metalloid::backend::cuda
