#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <compare>
#include <cstdint>
#include <map>
#include <vector>

namespace metalloid::compiler {

/// A constant, plus multiples of integer variables that go by their numbers.
struct LinearForm {
  int64_t constant = 0;
  std::map<int, int64_t> terms;

  static LinearForm of_variable(int variable) { return {0, {{variable, 1}}}; }

  bool is_constant() const { return terms.empty(); }
  int64_t factor_of(int variable) const;

  friend LinearForm operator+(LinearForm sum, const LinearForm& other);
  friend LinearForm operator*(LinearForm form, int64_t factor);
  friend LinearForm operator-(const LinearForm& form, const LinearForm& other) {
    return form + other * -1;
  }
  friend LinearForm operator+(LinearForm form, int64_t number) {
    return std::move(form) + LinearForm{number};
  }
  friend auto operator<=>(const LinearForm&, const LinearForm&) = default;
};

/// Says that a form is at least 0, or that it is 0.
struct Constraint {
  LinearForm form;
  bool is_equality = false;
};

inline Constraint at_least(const LinearForm& form, const LinearForm& bound) {
  return {form - bound, false};
}
inline Constraint greater(const LinearForm& form, const LinearForm& bound) {
  return at_least(form, bound + 1);
}
inline Constraint equal(const LinearForm& form, const LinearForm& other) {
  return {form - other, true};
}

using Constraints = std::vector<Constraint>;

/// One of these holds.
using Alternatives = std::vector<Constraints>;

/// False only if no integers meet all of it. This is the Omega test with real
/// shadows alone (Pugh, 1991), and it gives up on a system that grows large.
bool may_have_solution(const Constraints& constraints,
                       llvm::ArrayRef<Alternatives> choices = {});

}  // namespace metalloid::compiler
