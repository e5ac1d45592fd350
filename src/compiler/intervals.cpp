#include "compiler/intervals.h"

#include <algorithm>
#include <bit>

namespace metalloid::msl {
namespace {

using Kind = Term::Kind;

constexpr Wide power_of_two(unsigned exponent) { return Wide{1} << exponent; }
constexpr Interval point(Wide value) { return {value, value}; }

constexpr Interval anything(unsigned bits, bool is_signed = false) {
  const Wide low = is_signed ? -power_of_two(bits - 1) : 0;
  return {low, low + power_of_two(bits) - 1};
}

/// The same values, as numbers of a signed or an unsigned type.
Interval read_as(Interval value, unsigned bits, bool is_signed) {
  const Interval whole = anything(bits, is_signed);
  const Wide low =
      ((value.low - whole.low) & (power_of_two(bits) - 1)) + whole.low;
  const Wide high = low + (value.high - value.low);
  return high <= whole.high ? Interval{low, high} : whole;
}

/// Whichever reading keeps it narrow, and if both do, near 0.
Interval compact(Interval value, unsigned bits) {
  const Interval as_signed = read_as(value, bits, true);
  return as_signed.high - as_signed.low == value.high - value.low
             ? as_signed
             : read_as(value, bits, false);
}

Interval hull(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Interval product(Interval a, Interval b, unsigned bits) {
  const auto is_huge = [](Interval value) {
    return value.high >= power_of_two(63);
  };
  if (is_huge(a) || is_huge(b)) {
    return anything(bits);
  }
  const auto [low, high] = std::minmax(
      {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return high / 2 - low / 2 >= power_of_two(bits) ? anything(bits)
                                                  : Interval{low, high};
}

Interval quotient(Interval a, Interval b, unsigned bits) {
  if (b.low <= 0) {
    return anything(bits);
  }
  const auto [low, high] = std::minmax(
      {a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
  return {low, high};
}

Interval modulo(Interval a, Interval b, unsigned bits) {
  if (b.low <= 0) {
    return anything(bits);
  }
  if (b.is_point() && a.low >= 0 && a.low / b.low == a.high / b.low) {
    return {a.low % b.low, a.high % b.low};
  }
  return {std::clamp<Wide>(a.low, 1 - b.high, 0),
          std::clamp<Wide>(a.high, 0, b.high - 1)};
}

Interval shifted_right(Interval a, Interval by, unsigned bits) {
  if (by.high >= bits) {
    return anything(bits);
  }
  const auto [low, high] = std::minmax(
      {a.low >> by.low, a.low >> by.high, a.high >> by.low, a.high >> by.high});
  return {low, high};
}

Interval bitwise(Kind kind, Interval a, Interval b) {
  if (a.is_point() && b.is_point()) {
    return point(kind == Kind::bit_and  ? a.low & b.low
                 : kind == Kind::bit_or ? a.low | b.low
                                        : a.low ^ b.low);
  }
  if (kind == Kind::bit_and) {
    // A mask of low bits, or of all but those, keeps the order.
    const auto mask = static_cast<uint64_t>(b.low);
    if (b.is_point() && std::has_single_bit(mask + 1)) {
      return modulo(a, point(b.low + 1), 64);
    }
    const uint64_t filled = mask | (mask - 1);
    if (b.is_point() && (filled & (filled + 1)) == 0 && a.high <= filled) {
      return {a.low & b.low, a.high & b.low};
    }
    return {0, std::min(a.high, b.high)};
  }
  const Wide ones =
      power_of_two(std::bit_width(static_cast<uint64_t>(a.high | b.high))) - 1;
  return {kind == Kind::bit_or ? std::max(a.low, b.low) : 0,
          std::min(ones, a.high + b.high)};
}

Interval truth(bool is_certain, bool is_possible) {
  return {is_certain ? 1 : 0, is_possible ? 1 : 0};
}

Interval parts(Interval whole, Interval part) {
  return quotient({whole.low + part.low - 1, whole.high + part.high - 1}, part,
                  64);
}

Interval volume_of(const Intervals& size) {
  return product(product(size[0], size[1], 64), size[2], 64);
}

}  // namespace

size_t operand_count(Kind kind) {
  if (kind == Kind::counter || kind == Kind::signed_counter ||
      kind == Kind::select) {
    return 3;
  }
  return kind <= Kind::argument ? 0 : kind <= Kind::truncate ? 1 : 2;
}

BuiltIns::BuiltIns(const Lengths& group_size, uint64_t max_group_size) {
  for (size_t axis = 0; axis < 3; ++axis) {
    const Wide given = group_size[axis];
    position_[axis] = threads_[axis] = group_[axis] = groups_[axis] =
        anything(64);
    full_size_[axis] = given != 0 ? point(given) : Interval{1, max_group_size};
    size_[axis] = {1, full_size_[axis].high};
    local_[axis] = {0, full_size_[axis].high - 1};
  }
  full_volume_ =
      group_size[0] != 0 ? volume_of(full_size_) : Interval{1, max_group_size};
  volume_ = {1, full_volume_.high};
  index_ = {0, full_volume_.high - 1};
}

BuiltIns::BuiltIns(const Lengths& threads, const Lengths& group_size,
                   const Intervals& position)
    : position_(position) {
  for (size_t axis = 0; axis < 3; ++axis) {
    const Interval full = full_size_[axis] = point(group_size[axis]);
    threads_[axis] = point(threads[axis]);
    groups_[axis] = parts(threads_[axis], full);
    group_[axis] = quotient(position[axis], full, 64);
    local_[axis] = modulo(position[axis], full, 64);
    const auto size_of = [&](Wide group) {
      return std::min(full.low, threads[axis] - group * full.low);
    };
    size_[axis] = {size_of(group_[axis].high), size_of(group_[axis].low)};
  }
  volume_ = volume_of(size_);
  full_volume_ = volume_of(full_size_);
  const auto index_at = [&](Wide Interval::* end) {
    return local_[0].*end +
           size_[0].*end * (local_[1].*end + size_[1].*end * local_[2].*end);
  };
  index_ = {index_at(&Interval::low), index_at(&Interval::high)};
}

Interval BuiltIns::of(BuiltIn which, size_t axis) const {
  using enum BuiltIn;
  const auto scalar = [&](Interval value) {
    return axis == 0 ? value : point(0);
  };
  const Interval simdgroup = point(32);
  const Interval quad = point(4);
  switch (which) {
    case thread_position_in_grid:
      return position_.at(axis);
    case threads_per_grid:
    case grid_size:
      return threads_.at(axis);
    case grid_origin:
      return point(0);
    case threadgroup_position_in_grid:
      return group_.at(axis);
    case threadgroups_per_grid:
      return groups_.at(axis);
    case thread_position_in_threadgroup:
      return local_.at(axis);
    case threads_per_threadgroup:
      return size_.at(axis);
    case dispatch_threads_per_threadgroup:
      return full_size_.at(axis);
    case thread_index_in_threadgroup:
      return scalar(index_);
    case thread_index_in_simdgroup:
      return scalar(modulo(index_, simdgroup, 64));
    case simdgroup_index_in_threadgroup:
      return scalar(quotient(index_, simdgroup, 64));
    case simdgroups_per_threadgroup:
      return scalar(parts(volume_, simdgroup));
    case dispatch_simdgroups_per_threadgroup:
      return scalar(parts(full_volume_, simdgroup));
    case thread_index_in_quadgroup:
      return scalar(modulo(index_, quad, 64));
    case quadgroup_index_in_threadgroup:
      return scalar(quotient(index_, quad, 64));
    case quadgroups_per_threadgroup:
      return scalar(parts(volume_, quad));
    case dispatch_quadgroups_per_threadgroup:
      return scalar(parts(full_volume_, quad));
    case threads_per_simdgroup:
    case thread_execution_width:
      break;
  }
  return scalar(simdgroup);
}

std::optional<Interval> TermEvaluator::bound(
    uint16_t term, std::span<const Condition> conditions,
    const BuiltIns& built_ins) {
  start(built_ins, Turn::any);
  for (const Condition& condition : conditions) {
    if (!assume(condition.term, condition.holds)) {
      return std::nullopt;
    }
  }
  return value_of(term, true);
}

std::optional<int64_t> TermEvaluator::exact(
    uint16_t term, std::span<const Condition> conditions,
    const BuiltIns& built_ins, Turn turn) {
  start(built_ins, turn);
  for (const Condition& condition : conditions) {
    const Interval holds = value_of(condition.term, false);
    if (!holds.is_point() || (holds.low != 0) != condition.holds) {
      return std::nullopt;
    }
  }
  const Interval value = value_of(term, true);
  return value.is_point() ? std::optional(static_cast<int64_t>(value.low))
                          : std::nullopt;
}

void TermEvaluator::start(const BuiltIns& built_ins, Turn turn) {
  built_ins_ = &built_ins;
  turn_ = turn;
  slots_.resize(terms_.size());
  ++value_round_;
  ++limit_round_;
}

Interval TermEvaluator::value_of(uint16_t term) {
  Slot& slot = slots_[term];
  if (slot.limit_round == limit_round_) {
    return slot.limit;
  }
  if (slot.value_round != value_round_) {
    slot.value = compact(compute(terms_[term]), terms_[term].bits);
    slot.value_round = value_round_;
  }
  return slot.value;
}

Interval TermEvaluator::value_of(uint16_t term, bool is_signed) {
  return read_as(value_of(term), terms_[term].bits, is_signed);
}

Interval TermEvaluator::count(const Term& term) {
  const bool is_signed = term.kind == Kind::signed_counter;
  const bool counts_turns = (term.number & counts_turns_flag) != 0;
  const Interval whole = anything(terms_[term.first].bits, is_signed);
  const Interval first = value_of(term.first, is_signed);
  const Interval step = value_of(term.second, true);
  const Interval end = value_of(term.third, is_signed);
  if (turn_ == Turn::first ||
      (turn_ == Turn::last && (term.number & runs_out_flag) == 0)) {
    return counts_turns ? point(0) : first;
  }
  if (step.low < 1 || end.high - 1 + step.high > whole.high) {
    return counts_turns
               ? anything(64)
               : Interval{whole.low, std::max(whole.low, end.high - 1)};
  }
  const Wide limit = std::max(first.low, end.high - 1);
  const Wide turns = (limit - first.low) / step.low;
  const bool is_regular = first.is_point() && step.is_point();
  const Interval all =
      counts_turns
          ? Interval{0, turns}
          : Interval{first.low,
                     is_regular ? first.low + turns * step.low : limit};
  return turn_ == Turn::last && is_regular && end.is_point() ? point(all.high)
                                                             : all;
}

Interval TermEvaluator::compute(const Term& term) {
  const unsigned bits = term.bits;
  const bool is_signed =
      term.kind == Kind::signed_divide || term.kind == Kind::signed_remainder ||
      term.kind == Kind::signed_shift_right || term.kind == Kind::signed_less ||
      term.kind == Kind::sign_extend;
  switch (term.kind) {
    case Kind::unknown:
      return anything(bits);
    case Kind::constant:
      return point(term.number);
    case Kind::built_in:
      return built_ins_->of(static_cast<BuiltIn>(term.number), term.first);
    case Kind::argument: {
      const auto value = arguments_ ? arguments_(term) : std::nullopt;
      return value ? point(*value) : anything(bits);
    }
    case Kind::counter:
    case Kind::signed_counter:
      return count(term);
    case Kind::zero_extend:
    case Kind::sign_extend:
      return value_of(term.first, is_signed);
    case Kind::truncate:
      return value_of(term.first);
    case Kind::select: {
      const Interval holds = value_of(term.first, false);
      if (holds.is_point()) {
        return value_of(holds.low != 0 ? term.second : term.third);
      }
      // The lesser or the greater of two.
      const Term& test = terms_[term.first];
      if (test.kind == Kind::less || test.kind == Kind::signed_less) {
        const Interval a = value_of(test.first, test.kind != Kind::less);
        const Interval b = value_of(test.second, test.kind != Kind::less);
        if (test.first == term.second && test.second == term.third) {
          return {std::min(a.low, b.low), std::min(a.high, b.high)};
        }
        if (test.first == term.third && test.second == term.second) {
          return {std::max(a.low, b.low), std::max(a.high, b.high)};
        }
      }
      return hull(value_of(term.second), value_of(term.third));
    }
    default:
      break;
  }
  const Interval x = value_of(term.first);
  const Interval y = value_of(term.second);
  const Interval a = value_of(term.first, is_signed);
  const Interval b = value_of(term.second, is_signed);
  switch (term.kind) {
    case Kind::add:
      return {x.low + y.low, x.high + y.high};
    case Kind::subtract:
      return {x.low - y.high, x.high - y.low};
    case Kind::multiply:
      return product(x, y, bits);
    case Kind::divide:
    case Kind::signed_divide:
      return quotient(a, b, bits);
    case Kind::remainder:
    case Kind::signed_remainder:
      return modulo(a, b, bits);
    case Kind::shift_left:
      return b.high >= bits
                 ? anything(bits)
                 : product(x, {Wide{1} << b.low, Wide{1} << b.high}, bits);
    case Kind::shift_right:
    case Kind::signed_shift_right:
      return shifted_right(a, value_of(term.second, false), bits);
    case Kind::equal:
      return truth(a.is_point() && b.is_point() && a.low == b.low,
                   a.low <= b.high && b.low <= a.high);
    case Kind::less:
    case Kind::signed_less:
      return truth(a.high < b.low, a.low < b.high);
    default:
      return bitwise(term.kind, a, b);
  }
}

/// False if it cannot be so.
bool TermEvaluator::assume(uint16_t term, bool holds) {
  const Term& test = terms_[term];
  if (!narrow(term, point(holds ? 1 : 0), false)) {
    return false;
  }
  if (test.kind == (holds ? Kind::bit_and : Kind::bit_or)) {
    return assume(test.first, holds) && assume(test.second, holds);
  }
  if (test.kind == Kind::bit_xor && value_of(test.second).is_point()) {
    return assume(test.first, holds == (value_of(test.second).low == 0));
  }
  if (test.kind != Kind::equal && test.kind != Kind::less &&
      test.kind != Kind::signed_less) {
    return true;
  }
  const bool is_signed = test.kind == Kind::signed_less;
  const Interval a = value_of(test.first, is_signed);
  const Interval b = value_of(test.second, is_signed);
  if (test.kind != Kind::equal) {
    return holds ? narrow(test.first, {a.low, b.high - 1}, is_signed) &&
                       narrow(test.second, {a.low + 1, b.high}, is_signed)
                 : narrow(test.first, {b.low, a.high}, is_signed) &&
                       narrow(test.second, {b.low, a.high}, is_signed);
  }
  if (holds) {
    return narrow(test.first, b, false) && narrow(test.second, a, false);
  }
  const auto step_past = [&](Wide end) {
    return b.is_point() && end == b.low ? 1 : 0;
  };
  return narrow(test.first,
                {a.low + step_past(a.low), a.high - step_past(a.high)}, false);
}

/// False if nothing is left.
bool TermEvaluator::narrow(uint16_t term, Interval limit, bool is_signed) {
  const Interval old = value_of(term, is_signed);
  limit = {std::max(limit.low, old.low), std::min(limit.high, old.high)};
  if (limit.low > limit.high) {
    return false;
  }
  const Interval kept = value_of(term);
  if (limit.high - limit.low >= kept.high - kept.low) {
    return true;
  }
  const Term& shape = terms_[term];
  slots_[term].limit = compact(limit, shape.bits);
  slots_[term].limit_round = limit_round_;
  ++value_round_;

  // Other terms may be made of the operand too.
  if (shape.kind == Kind::zero_extend || shape.kind == Kind::sign_extend) {
    return narrow(shape.first, read_as(limit, shape.bits, true),
                  shape.kind == Kind::sign_extend);
  }
  if (shape.kind == Kind::add || shape.kind == Kind::subtract) {
    const Interval other = value_of(shape.second);
    const Interval rest =
        shape.kind == Kind::add
            ? Interval{limit.low - other.high, limit.high - other.low}
            : Interval{limit.low + other.low, limit.high + other.high};
    return narrow(shape.first, read_as(rest, shape.bits, true), true);
  }
  return true;
}

}  // namespace metalloid::msl
