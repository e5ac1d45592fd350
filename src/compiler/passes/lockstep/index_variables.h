#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include <array>
#include <deque>
#include <optional>

#include "compiler/entry.h"
#include "compiler/passes/lockstep/integer_system.h"

namespace metalloid::compiler {

/// The least and the greatest that a number can be.
struct Interval {
  static constexpr int64_t unbounded = int64_t{1} << 60;

  int64_t least = -unbounded;
  int64_t greatest = unbounded;
};

/// An integer that is not linear in any others.
struct IndexVariable {
  Interval range;

  /// It is the same in all lanes that compute it together.
  bool is_uniform = true;

  /// The innermost loop in whose turns it may change.
  const llvm::Loop* loop = nullptr;
  Constraints facts;

  /// If it has an operation, equal operands give equal results.
  std::optional<int64_t> operation;
  std::vector<LinearForm> operands;

  /// It is the product of its operands, a count and a steadier stride.
  bool is_product = false;
};

/// The variables of a kernel's indices: a thread's place, the turns of loops,
/// and what is derived from them. Equal derivations give the same variable.
class IndexVariables {
 public:
  IndexVariables(llvm::Function& kernel, const msl::Entry& entry);

  IndexVariable& operator[](int number) { return variables_[number]; }
  LinearForm add(IndexVariable variable);
  Interval range_of(const LinearForm& form) const;

  const LinearForm& lane() const { return lane_; }

  /// In the group, on each axis that the kernel can tell from the others.
  const std::vector<LinearForm>& position() const { return position_; }

  LinearForm built_in(msl::BuiltIn which, size_t axis);

  /// How many turns the loop has taken.
  LinearForm turns_of(const llvm::Loop& loop);

  /// The quotient and the remainder. A quotient that may be rounded either way
  /// has a remainder of either sign.
  std::array<LinearForm, 2> divide(const LinearForm& dividend, int64_t divisor,
                                   bool rounds_down = true);
  LinearForm multiply(const LinearForm& first, const LinearForm& second);

  /// For an operation of which nothing more is known.
  LinearForm result_of(int64_t operation,
                       const std::vector<LinearForm>& operands,
                       Interval range = {});

 private:
  IndexVariable& variable_of(const LinearForm& form) {
    return variables_[form.terms.begin()->first];
  }
  std::array<LinearForm, 2> new_division(const LinearForm& dividend,
                                         int64_t divisor, bool rounds_down);
  IndexVariable derived_from(const std::vector<LinearForm>& operands) const;
  LinearForm bound_of(int64_t name, const LinearForm& bounded);
  LinearForm size(size_t axis);

  std::deque<IndexVariable> variables_;
  std::map<std::pair<int64_t, std::vector<LinearForm>>, LinearForm> results_;
  llvm::DenseMap<const llvm::Loop*, LinearForm> turns_;
  LinearForm lane_;
  LinearForm simd_group_;
  LinearForm index_;
  std::vector<LinearForm> position_;
};

}  // namespace metalloid::compiler
