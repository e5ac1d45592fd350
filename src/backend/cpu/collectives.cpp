#include "backend/cpu/collectives.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <type_traits>

namespace metalloid::backend::cpu {
namespace {

using __rt::Collective;
using __rt::Combiner;
using __rt::Lane;
using __rt::Request;

template <class T = uint32_t>
T low_half(const Lane& lane) {
  return std::bit_cast<T>(static_cast<uint32_t>(lane.value));
}

template <class T = uint32_t>
T high_half(const Lane& lane) {
  return std::bit_cast<T>(static_cast<uint32_t>(lane.value >> 32));
}

void give(Lane* lanes, uint32_t mask, uint32_t result) {
  for_each_lane(mask, [&](uint32_t lane) { lanes[lane].value = result; });
}

void agree(Lane* lanes, uint32_t active) {
  while (active != 0) {
    const uint32_t choice = low_half(lanes[first_of(active)]);
    uint32_t same = 0;
    for_each_lane(active, [&](uint32_t lane) {
      same |= uint32_t{low_half(lanes[lane]) == choice} << lane;
    });
    give(lanes, same, same);
    active &= ~same;
  }
}

void ballot(Lane* lanes, uint32_t active) {
  uint32_t votes = 0;
  for_each_lane(active, [&](uint32_t lane) {
    votes |= uint32_t{low_half(lanes[lane]) != 0} << lane;
  });
  give(lanes, active, votes);
}

void shuffle(Lane* lanes, uint32_t active) {
  std::array<uint32_t, 32> words = {};
  for_each_lane(active,
                [&](uint32_t lane) { words[lane] = low_half(lanes[lane]); });
  for_each_lane(active, [&](uint32_t lane) {
    lanes[lane].value = words[high_half(lanes[lane]) % 32];
  });
}

/// As on a GPU, a NaN loses to any number, and -0 is less than 0.
template <bool is_max>
struct Extreme {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(a) || (a == b && std::signbit(a) == is_max)) {
        return b;
      }
    }
    return is_max ? std::max(a, b) : std::min(a, b);
  }
};

/// Merges blocks of 1, 2, 4... lanes, up to `width`. Each block's total ends up
/// in its first place. `visit` sees a left block's total, and the right block.
template <class T, class Combine, class Visit>
void merge(std::array<T, 32>& totals, uint32_t active, uint32_t width,
           Combine combine, Visit visit) {
  for (uint32_t step = 1; step < width; step *= 2) {
    const uint32_t block = (1U << step) - 1;
    for (uint32_t left = 0; left < 32; left += 2 * step) {
      const uint32_t right = left + step;
      const uint32_t right_lanes = active & block << right;
      if (right_lanes == 0) {
        continue;
      }
      if ((active & block << left) == 0) {
        totals[left] = totals[right];
        continue;
      }
      visit(totals[left], right_lanes);
      totals[left] = combine(totals[left], totals[right]);
    }
  }
}

/// What merge() gives when all of these lanes are active.
template <class T, uint32_t count, class Combine>
T total_of(const Lane* lanes, Combine combine) {
  if constexpr (count == 1) {
    return low_half<T>(*lanes);
  } else {
    return combine(total_of<T, count / 2>(lanes, combine),
                   total_of<T, count / 2>(lanes + count / 2, combine));
  }
}

template <class T, class Combine>
void reduce(Lane* lanes, uint32_t active, uint32_t width, Combine combine) {
  if (active == all_lanes && width == 32) {
    give(lanes, active,
         std::bit_cast<uint32_t>(total_of<T, 32>(lanes, combine)));
    return;
  }
  std::array<T, 32> totals = {};
  for_each_lane(
      active, [&](uint32_t lane) { totals[lane] = low_half<T>(lanes[lane]); });
  merge(totals, active, width, combine, [](T, uint32_t) {});
  for_each_lane(active, [&](uint32_t lane) {
    lanes[lane].value = std::bit_cast<uint32_t>(totals[lane & -width]);
  });
}

template <class T, class Combine>
void scan(Lane* lanes, uint32_t active, uint32_t width, Combine combine) {
  std::array<T, 32> totals = {};
  std::array<T, 32> results = {};
  for_each_lane(active, [&](uint32_t lane) {
    totals[lane] = low_half<T>(lanes[lane]);
    results[lane] = high_half<T>(lanes[lane]);
  });
  merge(totals, active, width, combine, [&](T before, uint32_t later_lanes) {
    for_each_lane(later_lanes, [&](uint32_t lane) {
      results[lane] = combine(before, results[lane]);
    });
  });
  for_each_lane(active, [&](uint32_t lane) {
    lanes[lane].value = std::bit_cast<uint32_t>(results[lane]);
  });
}

/// Only the order of integers depends on their sign, so the rest are unsigned.
template <class T, bool is_scan>
void combine_lanes(Request request, Lane* lanes, uint32_t active) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint32_t, T>;
  const auto with = [&]<class Value>(Value, auto combine) {
    if constexpr (is_scan) {
      scan<Value>(lanes, active, request.width(), combine);
    } else {
      reduce<Value>(lanes, active, request.width(), combine);
    }
  };
  switch (request.combiner()) {
    case Combiner::sum:
      return with(Wrapping(), std::plus());
    case Combiner::product:
      return with(Wrapping(), std::multiplies());
    case Combiner::min:
      return with(T(), Extreme<false>());
    case Combiner::max:
      return with(T(), Extreme<true>());
    case Combiner::bit_and:
      return with(uint32_t(), std::bit_and());
    case Combiner::bit_or:
      return with(uint32_t(), std::bit_or());
    case Combiner::bit_xor:
      return with(uint32_t(), std::bit_xor());
  }
}

template <class Element, bool is_store>
void move_elements(Lane* lanes, uint32_t active) {
  for_each_lane(active, [&](uint32_t lane) {
    auto* pair = reinterpret_cast<std::byte*>(&lanes[lane].value);
    for (size_t index = 0; index < 2; ++index) {
      void* memory = std::bit_cast<void*>(lanes[lane].operands[index]);
      void* element = pair + index * sizeof(Element);
      std::memcpy(is_store ? memory : element, is_store ? element : memory,
                  sizeof(Element));
    }
  });
}

void multiply(Lane* lanes, uint32_t active) {
  using Matrix = std::array<float, 64>;
  const auto place_of = [](uint32_t lane) {
    return __rt::matrix_row(lane) * 8 + __rt::matrix_column(lane);
  };
  Matrix a = {};
  Matrix b = {};
  Matrix c = {};
  for_each_lane(active, [&](uint32_t lane) {
    std::memcpy(&a[place_of(lane)], &lanes[lane].operands[0], 8);
    std::memcpy(&b[place_of(lane)], &lanes[lane].operands[1], 8);
    std::memcpy(&c[place_of(lane)], &lanes[lane].value, 8);
  });
  using Quad = float __attribute__((vector_size(16)));
  const auto right = std::bit_cast<std::array<Quad, 16>>(b);
  auto sums = std::bit_cast<std::array<Quad, 16>>(c);
  for (size_t row = 0; row < 8; ++row) {
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; ++k) {
      sums[2 * row] += a[row * 8 + k] * right[2 * k];
      sums[2 * row + 1] += a[row * 8 + k] * right[2 * k + 1];
    }
  }
  c = std::bit_cast<Matrix>(sums);
  for_each_lane(active, [&](uint32_t lane) {
    std::memcpy(&lanes[lane].value, &c[place_of(lane)], 8);
  });
}

}  // namespace

void complete(Request request, Lane* lanes, uint32_t active) {
  switch (request.collective()) {
    case Collective::threadgroup_barrier:
    case Collective::simdgroup_barrier:
    case Collective::spin:
      return;
    case Collective::agree:
      return agree(lanes, active);
    case Collective::ballot:
      return ballot(lanes, active);
    case Collective::shuffle:
      return shuffle(lanes, active);
    case Collective::reduce_float:
      return combine_lanes<float, false>(request, lanes, active);
    case Collective::reduce_int:
      return combine_lanes<int32_t, false>(request, lanes, active);
    case Collective::reduce_uint:
      return combine_lanes<uint32_t, false>(request, lanes, active);
    case Collective::scan_float:
      return combine_lanes<float, true>(request, lanes, active);
    case Collective::scan_uint:
      return combine_lanes<uint32_t, true>(request, lanes, active);
    case Collective::load_16:
      return move_elements<uint16_t, false>(lanes, active);
    case Collective::load_32:
      return move_elements<uint32_t, false>(lanes, active);
    case Collective::store_16:
      return move_elements<uint16_t, true>(lanes, active);
    case Collective::store_32:
      return move_elements<uint32_t, true>(lanes, active);
    case Collective::product:
      return multiply(lanes, active);
  }
}

}  // namespace metalloid::backend::cpu
