#include "reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace metalloid::test::reference {
namespace {

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

bool has_nan(const Values& x) {
  return std::ranges::any_of(x, [](double value) { return std::isnan(value); });
}

}  // namespace

double sum(const Values& x) { return std::accumulate(x.begin(), x.end(), 0.0); }

double sum_of_magnitudes(const Values& x) {
  return std::accumulate(x.begin(), x.end(), 0.0,
                         [](double a, double b) { return a + std::abs(b); });
}

double prod(const Values& x) {
  return std::accumulate(x.begin(), x.end(), 1.0, std::multiplies());
}

double max(const Values& x) { return has_nan(x) ? NAN : std::ranges::max(x); }
double min(const Values& x) { return has_nan(x) ? NAN : std::ranges::min(x); }

double logsumexp(const Values& x) {
  const double peak = max(x);
  if (!std::isfinite(peak)) {
    return peak;
  }
  double total = 0;
  for (const double value : x) {
    total += std::exp(value - peak);
  }
  return peak + std::log(total);
}

Values softmax(const Values& x) {
  const double peak = max(x);
  Values y = x;
  for (double& value : y) {
    value = std::exp(value - peak);
  }
  const double total = sum(y);
  for (double& value : y) {
    value /= total;
  }
  return y;
}

Values softmax_vjp(const Values& dy, const Values& y) {
  const double mean = dot(dy, y);
  Values dx = y;
  for (size_t i = 0; i < y.size(); ++i) {
    dx[i] *= dy[i] - mean;
  }
  return dx;
}

Normalized normalize(const Values& x, bool centres, double eps) {
  const auto count = static_cast<double>(x.size());
  const double mean = centres ? sum(x) / count : 0;
  Normalized row = {x};
  for (double& value : row.values) {
    value -= mean;
  }
  row.inverse_deviation =
      1 / std::sqrt(dot(row.values, row.values) / count + eps);
  for (double& value : row.values) {
    value *= row.inverse_deviation;
  }
  return row;
}

Values norm_vjp(const Values& gradient, const Normalized& row, bool centres) {
  const auto count = static_cast<double>(gradient.size());
  const double mean = centres ? sum(gradient) / count : 0;
  const double slope = dot(gradient, row.values) / count;
  Values dx = gradient;
  for (size_t i = 0; i < dx.size(); ++i) {
    dx[i] = (dx[i] - mean - row.values[i] * slope) * row.inverse_deviation;
  }
  return dx;
}

}  // namespace metalloid::test::reference
