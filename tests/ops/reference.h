#pragma once

#include <cstdint>
#include <vector>

// The operations in float64, straight from their formulas, for one row.
namespace metalloid::test::reference {

using Values = std::vector<double>;

double logsumexp(const Values& x);
Values softmax(const Values& x);
Values softmax_vjp(const Values& dy, const Values& y);

struct Normalized {
  Values values;
  double inverse_deviation = 0;
};

Normalized normalize(const Values& x, bool centres, double eps);

/// `gradient` is dy times the weight.
Values norm_vjp(const Values& gradient, const Normalized& row, bool centres);

double sum(const Values& x);
double sum_of_magnitudes(const Values& x);
double prod(const Values& x);
double max(const Values& x);
double min(const Values& x);

}  // namespace metalloid::test::reference
