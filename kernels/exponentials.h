// Softmax and its relatives.
#pragma once

#include "operation.h"

// The sums are a peak, and the sum of exp(x - peak). The peak is kept finite,
// so that an infinite element never meets its like in a subtraction.
struct LogSumExp : Operation<LogSumExp> {
  enum : int { sum_count = 2, needs_peak = 1 };

  static float4 identity() { return float4(-FLT_MAX, 0.0f, 0.0f, 0.0f); }
  static float4 start(float peak) {
    return float4(min(peak, FLT_MAX), 0.0f, 0.0f, 0.0f);
  }
  static float4 add(float4 sums, float x, float, Frame) {
    sums.y += fast::exp(x - sums.x);
    return sums;
  }
  static float4 of_one(float x) {
    return add(start(max(x, -FLT_MAX)), x, 0.0f, Frame{0.0f, 1.0f});
  }
  static float4 merge(float4 a, float4 b) {
    const float lesser = a.x < b.x ? a.y : b.y;
    const float greater = a.x < b.x ? b.y : a.y;
    return float4(max(a.x, b.x), greater + lesser * fast::exp(-abs(a.x - b.x)),
                  0.0f, 0.0f);
  }
  static float4 merge_siblings(float4 a, float4 b) {
    return float4(a.x, a.y + b.y, 0.0f, 0.0f);
  }

  // The fast logarithm's error is far below the last place of a 16-bit result.
  static float log_of(float sum) {
    return sizeof(ELEMENT) == 2 ? fast::log(sum) : precise::log(sum);
  }
  static float result(float4 sums) { return sums.x + log_of(sums.y); }
  static float loss(float4 sums, float logit) {
    return (sums.x - logit) + log_of(sums.y);
  }
};

struct Softmax : LogSumExp {
  struct Factors {
    float peak;
    float inverse;
    RowInputs row;
  };

  static Factors finish(Statistic whole, RowInputs row) {
    const float sum = whole.sums.y;
    return {whole.sums.x, isinf(sum) ? NAN : fast::divide(1.0f, sum), row};
  }
  static Factors for_lane(Factors factors, float4 own) {
    return {own.x, factors.inverse * fast::exp(own.x - factors.peak),
            factors.row};
  }
  static float apply(Factors factors, Element element) {
    return fast::exp(element.x - factors.peak) * factors.inverse;
  }
};

// With labels, this is the gradient of the cross entropy.
struct LogSumExpGradient : Softmax {
  static float apply(Factors factors, Element element) {
    const float share =
        Softmax::apply(factors, element) - (element.is_label ? 1.0f : 0.0f);
    return factors.row.is_ignored ? 0.0f : share * factors.row.gradient;
  }
};

// Its `x` is the softmax's result.
struct SoftmaxGradient : Operation<SoftmaxGradient> {
  struct Factors {
    float mean_gradient;
  };

  static float4 add(float4 sums, float x, float gradient, Frame) {
    sums.x += x * gradient;
    return sums;
  }
  static Factors finish(Statistic whole, RowInputs) { return {whole.sums.x}; }
  static float apply(Factors factors, Element element) {
    return element.x * (element.gradient - factors.mean_gradient);
  }
};
