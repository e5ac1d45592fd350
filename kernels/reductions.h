// Each keeps two floats, so that only the result has to be in a float's range.
#pragma once

#include "operation.h"

// The second sum is scaled down, and serves if the first has overflowed.
struct Sum : Operation<Sum> {
  enum : int { sum_count = 2 };

  static float4 of_one(float x) { return float4(x, x * 0x1p-64f, 0.0f, 0.0f); }
  static float result(float4 sums) {
    return isfinite(sums.x) ? sums.x : sums.y * 0x1p64f;
  }
};

// A fraction from 1/2 to 1, and a power of two.
struct Product : Operation<Product> {
  enum : int { sum_count = 2 };

  static float4 identity() { return float4(0.5f, 1.0f, 0.0f, 0.0f); }
  static float4 of_one(float x) {
    int exponent = 0;
    const float fraction = frexp(x, exponent);
    return float4(fraction, float(exponent), 0.0f, 0.0f);
  }
  static float4 merge(float4 a, float4 b) {
    const float fraction = a.x * b.x;
    const bool is_small = abs(fraction) < 0.5f;
    return float4(is_small ? fraction * 2.0f : fraction,
                  a.y + b.y - (is_small ? 1.0f : 0.0f), 0.0f, 0.0f);
  }
  static float result(float4 sums) {
    return ldexp(sums.x, int(clamp(sums.y, -300.0f, 300.0f)));
  }
};

// Unlike max() and min(), these pass a NaN on.
template <int sign>
struct Extreme : Operation<Extreme<sign>> {
  static float4 identity() { return of_one(sign > 0 ? -INFINITY : INFINITY); }
  static float4 of_one(float x) { return float4(x, 0.0f, 0.0f, 0.0f); }
  static float4 merge(float4 a, float4 b) {
    const bool is_beyond = sign > 0 ? a.x > b.x : a.x < b.x;
    return of_one(is_beyond || isnan(a.x) ? a.x : b.x);
  }
  static float result(float4 sums) { return sums.x; }
};

using Maximum = Extreme<1>;
using Minimum = Extreme<-1>;
