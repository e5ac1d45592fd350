// What the row and column kernels ask of an operation: sums that merge, and
// what is made of them.
#pragma once

#include "pack.h"

// Sums are taken of `x * scale - shift`, to keep them in range and accurate.
struct Frame {
  float shift;
  float scale;
};

// What is known of a row, or of a part of one.
struct Statistic {
  float4 sums;
  Frame frame;
  float count;
  float unused;
};

// What a row has besides its elements.
struct RowInputs {
  float gradient;
  float eps;
  bool is_ignored;
};

struct Element {
  float x;
  float gradient;
  float weight;
  float bias;
  bool is_label;
};

// An operation derives from this, and hides what it does differently.
template <typename Op>
struct Operation {
  enum : int {
    // How many components of the sums are in use.
    sum_count = 1,
    // Whether `start` is given the greatest of the values that will be added.
    needs_peak = 0,
    // Whether a short row's first element makes a good shift.
    is_centred = 0,
    // Whether `reframe` can ever ask for another round.
    has_frames = 0,
  };

  static float4 identity() { return float4(0.0f); }
  static float4 start(float /*peak*/) { return Op::identity(); }

  // `gradient` has been multiplied by the weight.
  static float4 add(float4 sums, float x, float /*gradient*/, Frame) {
    return Op::merge(sums, Op::of_one(x));
  }

  // Both are in the same frame. Added one by one, the sums that are not in use
  // drop out, and a CPU can vectorise the loop around this.
  static float4 merge(float4 a, float4 b) {
    return float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
  }

  // Both also began with the same `start`.
  static float4 merge_siblings(float4 a, float4 b) { return Op::merge(a, b); }

  static Statistic merge_parts(Statistic a, Statistic b) {
    a.sums = Op::merge(a.sums, b.sums);
    return a;
  }

  // Factors that give the same results for the elements that made `own`, and
  // let a compiler use the work of their `add` again.
  template <typename Factors>
  static Factors for_lane(Factors factors, float4 /*own*/) {
    return factors;
  }

  // If the sums cannot be trusted, gives a better frame to take them again in.
  static bool reframe(thread Statistic&, float /*eps*/) { return false; }
};
