#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Value.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <numeric>
#include <utility>

/// The places that a points-to analysis finds a value may be the address of.
namespace metalloid::compiler::points_to {

inline constexpr int64_t any_size = int64_t{1} << 40;

/// The byte offsets `start + n * step`, for integers n, within some bounds.
struct Offsets {
  int64_t start = 0;
  int64_t step = 0;
  int64_t lowest = step == 0 ? start : -any_size;
  int64_t highest = step == 0 ? start : any_size;

  Offsets operator+(const Offsets& other) const {
    const auto bound = [](int64_t a, int64_t b, int64_t none) {
      return a == none || b == none ? none
                                    : std::clamp(a + b, -any_size, any_size);
    };
    const int64_t common = std::gcd(step, other.step);
    const int64_t sum = start + other.start;
    if (std::abs(sum) >= any_size) {
      return {0, 1};
    }
    return {common == 0 ? sum : llvm::mod(sum, common), common,
            bound(lowest, other.lowest, -any_size),
            bound(highest, other.highest, any_size)};
  }
  Offsets operator-() const { return {-start, step, -highest, -lowest}; }
  bool operator==(const Offsets&) const = default;

  /// Those of both. It gives up the bounds, or a loop would never settle.
  Offsets joined(const Offsets& other) const {
    const Offsets gap = other + -*this;
    return other == *this
               ? other
               : *this + Offsets{0, std::max<int64_t>(
                                        std::gcd(gap.start, gap.step), 1)};
  }
};

inline constexpr Offsets anywhere = {0, 1};

struct Pointee {
  /// A variable, or an argument of the kernel.
  const llvm::Value* object;
  Offsets offsets;

  /// It is not in the buffer `object`, but at an address that was read there.
  bool is_indirect = false;
};

class Pointees : public llvm::SmallVector<Pointee, 2> {
 public:
  /// Whether that added anything.
  bool add(const Pointee& added) {
    for (Pointee& own : *this) {
      if (own.object == added.object && own.is_indirect == added.is_indirect) {
        const Offsets both = own.offsets.joined(added.offsets);
        return std::exchange(own.offsets, both) != both;
      }
    }
    push_back(added);
    return true;
  }

  bool add(const Pointees& others, Offsets shift = {}) {
    bool has_grown = false;
    for (const Pointee& other : others) {
      has_grown |=
          add({other.object, other.offsets + shift, other.is_indirect});
    }
    return has_grown;
  }

  bool has_direct() const {
    return !llvm::all_of(*this, std::mem_fn(&Pointee::is_indirect));
  }
};

/// Bytes of a variable that are accessed together.
struct Span {
  enum class Holds : uint8_t { pointers, integers, floats, anything };

  Offsets offsets;
  int64_t size_bytes;
  Holds holds;

  bool overlaps(const Span& other) const {
    const Offsets gap = other.offsets + -offsets;
    return gap.lowest < size_bytes && -gap.highest < other.size_bytes &&
           (gap.step == 0 || gap.start < size_bytes ||
            gap.step - gap.start < other.size_bytes);
  }

  /// An index through a pointer has no known bounds, so it seems to reach the
  /// fields beside its array. Those of another type are unlikely to be meant.
  bool is_unlike(const Span& other) const {
    return (offsets.step != 0 || other.offsets.step != 0) &&
           holds != other.holds && holds != Holds::anything &&
           other.holds != Holds::anything;
  }
  bool operator==(const Span&) const = default;
};

struct Cell {
  Span span;
  Pointees content;
};

}  // namespace metalloid::compiler::points_to
