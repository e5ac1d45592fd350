#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Instruction.h>
#include <llvm/Support/KnownBits.h>

#include <cstdint>

namespace metalloid::compiler::cpu {

/// A number for each lane, of which the first is 0. Empty if they all are.
using Pattern = llvm::SmallVector<int64_t, 0>;

inline int64_t at_lane(const Pattern& pattern, unsigned lane) {
  return pattern.empty() ? 0 : pattern[lane];
}
inline int64_t least_of(const Pattern& pattern) {
  return pattern.empty() ? 0 : *llvm::min_element(pattern);
}
inline int64_t most_of(const Pattern& pattern) {
  return pattern.empty() ? 0 : *llvm::max_element(pattern);
}

/// How a value differs between lanes. In one that is patterned, lane n has
///
///     first + offsets[n] + pitch * rows[n]
///
/// in the wrapping arithmetic of its type, where `first` and `pitch` are
/// scalars that the code computes. That holds for the lanes that do not run
/// too. A pattern may be only assumed, and the code then computes whether it
/// holds: `zext(i + lane)` is contiguous unless the sum wraps.
struct Shape {
  enum class Kind : uint8_t { unknown, patterned, varying };

  /// What is assumed of the `subject`, whose ends are its least and its most.
  enum class Check : uint8_t {
    none,
    ordered,       ///< It does not wrap between its ends.
    not_negative,  ///< Nor is it negative.
    constant,      ///< The result is the same at both ends.
    shifted,       ///< The result differs from it equally at both ends.
    divisible,     ///< It is not negative, and the divisor divides its pitch.
    misses,        ///< The other operand is not between its ends.
    picked,        ///< It is the arm that a select takes.
    unscaled,      ///< The other operand is 1.
  };

  Kind kind = Kind::unknown;
  bool is_assumed = false;
  Check check = Check::none;
  bool is_signed = false;

  /// The operand that the pattern comes from.
  unsigned subject = 0;

  /// In a product, the subject's offsets are this multiple of the rows.
  int64_t offset_per_row = 0;
  Pattern offsets;

  /// None is negative, and they have no common factor.
  Pattern rows;

  /// Of `first`.
  llvm::KnownBits known{1};

  bool is_patterned() const { return kind == Kind::patterned; }
  bool is_exact() const { return is_patterned() && !is_assumed; }
  bool is_flat() const {
    return is_patterned() && offsets.empty() && rows.empty();
  }
  bool is_uniform() const { return is_flat() && !is_assumed; }
  bool is_constant() const {
    return is_exact() && rows.empty() && known.isConstant();
  }
  bool has_pattern_of(const Shape& other) const {
    return is_patterned() && other.is_patterned() && offsets == other.offsets &&
           rows == other.rows;
  }

  /// Its lanes are close enough that a wrap leaves its ends out of order.
  bool is_narrow() const;

  static Shape uniform(const llvm::Type* type);
  static Shape varying();
};

/// The bits that a shape has for a value of this type.
unsigned bits_in(const llvm::Type* type);

/// Of an instruction without side effects, given those of its operands.
Shape derive_shape(const llvm::Instruction& instruction,
                   llvm::ArrayRef<const Shape*> operands, unsigned width);

}  // namespace metalloid::compiler::cpu
