#include "compiler/passes/lockstep/integer_system.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>
#include <optional>

namespace metalloid::compiler {
namespace {

/// The factor of each variable, and last the constant.
using Row = llvm::SmallVector<int64_t, 32>;

class Elimination {
 public:
  explicit Elimination(const Constraints& constraints) {
    std::map<int, size_t> columns;
    for (const Constraint& constraint : constraints) {
      for (const auto& [variable, factor] : constraint.form.terms) {
        columns.try_emplace(variable, columns.size());
      }
    }
    width_ = columns.size();
    for (const auto& [form, is_equality] : constraints) {
      Row& row = (is_equality ? equalities_ : bounds_).emplace_back(width_ + 1);
      row.back() = checked(form.constant);
      for (const auto& [variable, factor] : form.terms) {
        row[columns[variable]] = checked(factor);
      }
    }
  }

  bool finds_contradiction() {
    constexpr size_t max_rows = 300;
    if (!tighten()) {
      return !has_overflowed_;
    }
    add_leading_digits();
    while (!has_overflowed_ && bounds_.size() < max_rows) {
      if (!(equalities_.empty() ? tighten() : solve_equality())) {
        return !has_overflowed_;
      }
      if (is_tight_ && equalities_.empty() && !eliminate_variable()) {
        break;
      }
    }
    return false;
  }

 private:
  /// Below this size, no step can overflow.
  int64_t checked(int64_t number) {
    constexpr int64_t limit = int64_t{1} << 31;
    const bool fits = -limit < number && number < limit;
    has_overflowed_ |= !fits;
    return fits ? number : 1;
  }

  int64_t common_factor_of(const Row& row) const {
    int64_t divisor = 0;
    for (size_t column = 0; column < width_ && divisor != 1; ++column) {
      divisor = row[column] != 0 ? std::gcd(divisor, row[column]) : divisor;
    }
    return divisor;
  }

  /// From `100 a + b >= 0` and `b < 100` it follows that `a >= 0`. Elimination
  /// could lose that, and addresses are mostly such sums.
  void add_leading_digits() {
    // The greatest value of each variable, and of its negative.
    std::vector<std::array<std::optional<int64_t>, 2>> greatest(width_);
    const auto columns_of = [&](const Row& row) {
      auto columns = llvm::filter_to_vector(
          llvm::seq(width_), [&](size_t column) { return row[column] != 0; });
      llvm::stable_sort(columns, [&](size_t one, size_t other) {
        return std::abs(row[one]) < std::abs(row[other]);
      });
      return columns;
    };
    for (const Row& row : bounds_) {
      if (const auto columns = columns_of(row); columns.size() == 1) {
        greatest[columns[0]][row[columns[0]] > 0 ? 1 : 0] = row.back();
      }
    }
    for (Row row : std::vector(bounds_)) {
      for (const size_t column : columns_of(row)) {
        const auto bound = greatest[column][row[column] < 0 ? 1 : 0];
        if (!bound) {
          break;
        }
        const int64_t factor = std::abs(std::exchange(row[column], 0));
        row.back() = checked(row.back() + factor * *bound);
        if (common_factor_of(row) > factor) {
          bounds_.push_back(row);
        }
      }
    }
    is_tight_ = false;
  }

  /// One step of Euclid's algorithm on the last. False for a contradiction.
  bool solve_equality() {
    is_tight_ = false;
    Row equality = equalities_.back();
    const int64_t divisor = common_factor_of(equality);
    if (divisor == 0 || equality.back() % divisor != 0) {
      equalities_.pop_back();
      return equality.back() == 0;
    }
    size_t pivot = width_;
    for (size_t column = 0; column <= width_; ++column) {
      const int64_t factor = equality[column] /= divisor;
      if (column < width_ && factor != 0 &&
          (pivot == width_ || std::abs(factor) < std::abs(equality[pivot]))) {
        pivot = column;
      }
    }
    // The pivot is replaced by itself less these multiples of the others. With
    // a factor of 1 that new variable is 0.
    const bool is_solved = std::abs(equality[pivot]) == 1;
    for (Row& row : llvm::concat<Row>(equalities_, bounds_)) {
      const int64_t factor = row[pivot];
      for (size_t column = 0; factor != 0 && column <= width_; ++column) {
        if (column != pivot || is_solved) {
          row[column] = checked(row[column] -
                                factor * (equality[column] / equality[pivot]));
        }
      }
    }
    return true;
  }

  /// Rounds each bound to integers, keeps the best of those that are parallel,
  /// and finds those that meet. False for a contradiction.
  bool tighten() {
    is_tight_ = true;
    for (Row& row : bounds_) {
      const int64_t divisor = common_factor_of(row);
      if (divisor == 0 && row.back() < 0) {
        return false;
      }
      for (size_t column = 0; divisor > 1 && column <= width_; ++column) {
        row[column] = llvm::divideFloorSigned(row[column], divisor);
      }
    }
    const auto is_parallel = [](const Row& one, const Row& other) {
      return std::equal(one.begin(), one.end() - 1, other.begin());
    };
    llvm::sort(bounds_);
    bounds_.erase(llvm::unique(bounds_, is_parallel), bounds_.end());
    for (const Row& row : bounds_) {
      Row opposite = row;
      for (int64_t& factor : opposite) {
        factor = -factor;
      }
      opposite.back() = INT64_MIN;
      const auto found = llvm::lower_bound(bounds_, opposite);
      if (found == bounds_.end() || &*found <= &row ||
          !is_parallel(*found, opposite)) {
        continue;
      }
      const int64_t room = row.back() + found->back();
      if (room < 0) {
        return false;
      }
      if (room == 0) {
        equalities_.push_back(row);
      }
    }
    return true;
  }

  /// One whose elimination is exact if there is any, and adds the fewest rows.
  std::optional<size_t> cheapest_variable() const {
    std::optional<size_t> best;
    std::pair<bool, int64_t> least_cost;
    for (size_t column = 0; column < width_; ++column) {
      std::array<int64_t, 2> counts = {};
      std::array<bool, 2> has_multiple = {};
      for (const Row& row : bounds_) {
        const size_t side = row[column] > 0 ? 1 : 0;
        counts[side] += row[column] != 0 ? 1 : 0;
        has_multiple[side] |= std::abs(row[column]) > 1;
      }
      const int64_t count = counts[0] + counts[1];
      const std::pair cost(has_multiple[0] && has_multiple[1],
                           counts[0] * counts[1] - count);
      if (count != 0 && (!best || cost < least_cost)) {
        best = column;
        least_cost = cost;
      }
    }
    return best;
  }

  /// By Fourier and Motzkin's method. False if none is left.
  bool eliminate_variable() {
    const std::optional<size_t> column = cheapest_variable();
    if (!column) {
      return false;
    }
    std::vector<Row> rest;
    for (const Row& lower : bounds_) {
      if (lower[*column] == 0) {
        rest.push_back(lower);
      }
      for (const Row& upper : bounds_) {
        if (lower[*column] > 0 && upper[*column] < 0) {
          Row& sum = rest.emplace_back(width_ + 1);
          for (size_t each = 0; each <= width_; ++each) {
            sum[each] = checked(upper[each] * lower[*column] -
                                lower[each] * upper[*column]);
          }
        }
      }
    }
    bounds_ = std::move(rest);
    return true;
  }

  size_t width_ = 0;
  std::vector<Row> equalities_;
  std::vector<Row> bounds_;
  bool is_tight_ = false;
  bool has_overflowed_ = false;
};

/// Wraps where it overflows. No caller keeps a form with numbers so large.
int64_t multiply_add(int64_t number, int64_t factor, int64_t addend) {
  return static_cast<int64_t>(static_cast<uint64_t>(number) * factor + addend);
}

}  // namespace

int64_t LinearForm::factor_of(int variable) const {
  const auto found = terms.find(variable);
  return found != terms.end() ? found->second : 0;
}

LinearForm operator+(LinearForm sum, const LinearForm& other) {
  sum.constant = multiply_add(other.constant, 1, sum.constant);
  for (const auto& [variable, factor] : other.terms) {
    sum.terms[variable] = multiply_add(factor, 1, sum.factor_of(variable));
  }
  std::erase_if(sum.terms, [](const auto& term) { return term.second == 0; });
  return sum;
}

LinearForm operator*(LinearForm form, int64_t factor) {
  form.constant = multiply_add(form.constant, factor, 0);
  for (auto& term : form.terms) {
    term.second = multiply_add(term.second, factor, 0);
  }
  return LinearForm() + form;
}

bool may_have_solution(const Constraints& constraints,
                       llvm::ArrayRef<Alternatives> choices) {
  if (Elimination(constraints).finds_contradiction()) {
    return false;
  }
  return choices.empty() ||
         llvm::any_of(choices.front(), [&](Constraints chosen) {
           llvm::append_range(chosen, constraints);
           return may_have_solution(chosen, choices.drop_front());
         });
}

}  // namespace metalloid::compiler
