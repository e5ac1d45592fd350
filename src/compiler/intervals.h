#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "compiler/entry.h"

/// Interval arithmetic on a footprint's terms. The compiler uses it for what
/// holds in any launch, and the runtime for the launch in hand.
namespace metalloid::msl {

/// Wide enough for the sum of any two 64-bit numbers, signed or not.
__extension__ using Wide = __int128;

/// The numbers from `low` to `high`. A term of n bits is one of them, modulo
/// 2^n.
struct Interval {
  Wide low = 0;
  Wide high = 0;

  bool is_point() const { return low == high; }
};

using Intervals = std::array<Interval, 3>;
using Lengths = std::array<uint64_t, 3>;

/// In a counter's `number`: nothing else ends its loop; and the term is the
/// number of turns before this one, in place of the counter's value.
inline constexpr uint64_t runs_out_flag = 1;
inline constexpr uint64_t counts_turns_flag = 2;

/// How many of `first`, `second` and `third` are terms.
size_t operand_count(Term::Kind kind);

/// What each built-in can be.
class BuiltIns {
 public:
  /// In any launch with whole groups of this size, or of any size if it is 0.
  BuiltIns(const Lengths& group_size, uint64_t max_group_size);

  /// For the threads of a launch that have these positions.
  BuiltIns(const Lengths& threads, const Lengths& group_size,
           const Intervals& position);

  Interval of(BuiltIn which, size_t axis) const;

 private:
  Intervals position_, threads_, group_, groups_, local_, size_, full_size_;
  Interval index_, volume_, full_volume_;
};

class TermEvaluator {
 public:
  /// Gives an `argument` term's value, if it is known.
  using Arguments = std::function<std::optional<uint64_t>(const Term&)>;

  /// Which turn of each loop is meant.
  enum class Turn : uint8_t { any, first, last };

  /// More terms may be added while it lives.
  TermEvaluator(const std::vector<Term>& terms, Arguments arguments)
      : terms_(terms), arguments_(std::move(arguments)) {}

  /// What the term can be, as a signed number, where the conditions hold.
  /// Nothing if they cannot.
  std::optional<Interval> bound(uint16_t term,
                                std::span<const Condition> conditions,
                                const BuiltIns& built_ins);

  /// What the term is for one thread, if that and the conditions are certain.
  std::optional<int64_t> exact(uint16_t term,
                               std::span<const Condition> conditions,
                               const BuiltIns& built_ins, Turn turn);

 private:
  struct Slot {
    Interval value;
    Interval limit;
    uint32_t value_round = 0;
    uint32_t limit_round = 0;
  };

  void start(const BuiltIns& built_ins, Turn turn);
  Interval value_of(uint16_t term);
  Interval value_of(uint16_t term, bool is_signed);
  Interval compute(const Term& term);
  Interval count(const Term& term);
  bool assume(uint16_t term, bool holds);
  bool narrow(uint16_t term, Interval limit, bool is_signed);

  const std::vector<Term>& terms_;
  Arguments arguments_;
  const BuiltIns* built_ins_ = nullptr;
  Turn turn_ = Turn::any;
  std::vector<Slot> slots_;

  /// A slot's parts are current if they have these numbers.
  uint32_t value_round_ = 0;
  uint32_t limit_round_ = 0;
};

}  // namespace metalloid::msl
