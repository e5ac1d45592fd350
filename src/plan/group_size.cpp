#include "plan/group_size.h"

#include <algorithm>
#include <bit>
#include <initializer_list>

#include "base/checked.h"
#include "plan/checks.h"

namespace metalloid::planner {
namespace {

constexpr uint64_t simd_width = 32;

// Two SIMD groups in a row read whole cache lines, and leave room for several
// rows, which stencils reuse.
constexpr uint64_t preferred_row = 64;

/// The most threads that the kernel's built-ins can number within a group.
uint64_t most_numbered(const KernelFacts& kernel) {
  using Quantity = NarrowBuiltIn::Quantity;
  uint64_t most = Limits::none;
  for (const NarrowBuiltIn& built_in : kernel.narrow_built_ins) {
    if (built_in.quantity == Quantity::group_size) {
      most = std::min(most, built_in.max_value);
    } else if (built_in.quantity == Quantity::position_in_group ||
               built_in.quantity == Quantity::index_in_group) {
      most = std::min(most, built_in.max_value + 1);
    }
  }
  return most;
}

/// The size of best occupancy, halved while that leaves compute units idle.
uint64_t target_volume(const KernelFacts& kernel, const Limits& limits,
                       const Size3& threads) {
  uint64_t volume =
      std::min({kernel.preferred_group_size, kernel.max_group_size,
                limits.max_group_size, most_numbered(kernel)});
  const uint64_t per_unit = volume_of(threads) / kernel.compute_units;
  while (kernel.compute_units > 1 && volume >= 2 * smallest_efficient_group &&
         per_unit < volume) {
    volume /= 2;
  }
  return volume;
}

/// Powers of two below `length`, then `length` itself; none above `most`.
std::vector<uint64_t> steps_to(uint64_t length, uint64_t most) {
  std::vector<uint64_t> steps;
  for (uint64_t step = 1; step < length && step <= most; step *= 2) {
    steps.push_back(step);
  }
  if (length <= most) {
    steps.push_back(length);
  }
  return steps;
}

std::vector<uint64_t> row_lengths(const Size3& threads, uint64_t most) {
  std::vector<uint64_t> rows = steps_to(threads.x, most);
  const uint64_t longest = std::min(threads.x - 1, most);
  const bool is_flat = threads.y == 1 && threads.z == 1;
  for (uint64_t row = 3 * simd_width; row <= longest; row += simd_width) {
    const bool is_round = row % 3 == 0 && std::has_single_bit(row / 3);
    if (!std::has_single_bit(row) &&
        (is_flat || is_round || threads.x % row == 0)) {
      rows.push_back(row);
    }
  }
  // Rows of under 8 threads use a part of each cache line that they fetch.
  std::erase_if(rows, [&](uint64_t row) {
    return row < std::min({uint64_t{8}, threads.x, std::bit_floor(most)});
  });
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

Size3 automatic_group_size(const KernelFacts& kernel, const Limits& limits,
                           const Size3& threads) {
  const auto fit = [&](size_t axis, uint64_t most) {
    return std::max<uint64_t>(
        std::min({threads[axis], limits.max_threads_per_axis[axis], most}), 1);
  };
  const uint64_t target = target_volume(kernel, limits, threads);
  Size3 size;
  size.x = fit(0, std::min(target, preferred_row));
  size.y = fit(1, target / size.x);
  size.z = fit(2, std::min(target / (size.x * size.y), preferred_depth));
  size.x = fit(0, target / (size.y * size.z));
  if (size.x < threads.x && size.x > simd_width) {
    size.x -= size.x % simd_width;
  }
  return size;
}

std::vector<Size3> candidate_group_sizes(const Size3& threads,
                                         uint64_t max_group_size) {
  const uint64_t least =
      std::min(simd_width, std::min(max_group_size, volume_of(threads)) / 2);
  std::vector<Size3> sizes;
  for (const uint64_t x : row_lengths(threads, max_group_size)) {
    for (const uint64_t y : steps_to(threads.y, max_group_size / x)) {
      const uint64_t room = std::min(max_group_size / (x * y), preferred_depth);
      for (const uint64_t z : steps_to(threads.z, room)) {
        if (x * y * z >= least) {
          sizes.push_back({x, y, z});
        }
      }
    }
  }
  return sizes;
}

uint32_t grid_class(const Size3& threads) {
  uint32_t exponents = 0;
  for (const uint64_t length : {threads.x, threads.y, threads.z}) {
    const auto exponent = std::bit_width(std::max<uint64_t>(length, 1) - 1);
    exponents = exponents << 8 | static_cast<uint32_t>(exponent);
  }
  return exponents;
}

}  // namespace metalloid::planner
