// RMS norm, layer norm and their gradients.
//
// With d = x * scale - shift and g = gradient * weight, the sums are of d * d,
// d, g * d and g. Most rows are summed once, with no scale or shift. A row is
// summed again if its squares leave a float's range, or if its mean is so large
// that the variance would cancel.
#pragma once

#include "operation.h"

template <bool centres, bool is_gradient>
struct Norm : Operation<Norm<centres, is_gradient>> {
  enum : int {
    sum_count = (centres ? 2 : 1) * (is_gradient ? 2 : 1),
    is_centred = centres,
    has_frames = 1,
    // Where each sum is kept, so that those in use come first.
    squares = 0,
    values = centres ? 1 : 2,
    products = centres ? 2 : 1,
    gradients = 3,
  };

  struct Factors {
    Frame frame;
    float mean;
    // 1 / the deviation, of d and of x.
    float inverse;
    float unscaled_inverse;
    float mean_gradient;
    float mean_product;
  };

  static float framed(float x, Frame frame) {
    return centres ? x * frame.scale - frame.shift : x * frame.scale;
  }

  static float4 add(float4 sums, float x, float gradient, Frame frame) {
    const float d = framed(x, frame);
    sums[squares] += d * d;
    if (centres) {
      sums[values] += d;
    }
    if (is_gradient) {
      sums[products] += gradient * d;
    }
    if (is_gradient && centres) {
      sums[gradients] += gradient;
    }
    return sums;
  }

  static float share_of(Statistic part) {
    return fast::divide(1.0f, max(part.count, 1.0f));
  }

  // Two steps of 2^48 bring any float into range, and leave room to merge.
  static bool reframe(thread Statistic& part, float eps) {
    const float scale = part.frame.scale;
    const float shift = part.frame.shift;
    const float size = part.sums[squares] + (centres ? shift * shift : 0.0f);
    if (size > 0x1p84f && scale > 0x1p-96f) {
      part.frame = Frame{0.0f, scale * 0x1p-48f};
      return true;
    }
    if (size + eps * scale * scale < 0x1p-40f && scale < 0x1p96f) {
      part.frame = Frame{0.0f, scale * 0x1p48f};
      return true;
    }
    const float mean = part.sums[values] * share_of(part);
    if (centres && mean * part.sums[values] > 0.875f * part.sums[squares] &&
        shift + mean != shift) {
      part.frame.shift = shift + mean;
      return true;
    }
    return false;
  }

  static Statistic scaled_to(Statistic part, float scale) {
    const float ratio = scale / part.frame.scale;
    // The ratio can round to 0, which must not turn an infinity into NaN.
    if (!isinf(part.sums[squares])) {
      part.sums[squares] = part.sums[squares] * ratio * ratio;
    }
    part.sums[values] *= ratio;
    part.sums[products] *= ratio;
    part.frame = Frame{part.frame.shift * ratio, scale};
    return part;
  }

  static float4 sums_about(Statistic part, float shift) {
    const float step = part.frame.shift - shift;
    float4 sums = part.sums;
    sums[squares] += step * (2.0f * sums[values] + part.count * step);
    sums[values] += part.count * step;
    sums[products] += step * sums[gradients];
    return sums;
  }

  static Statistic merge_parts(Statistic a, Statistic b) {
    if (a.count == 0.0f || b.count == 0.0f) {
      return a.count == 0.0f ? b : a;
    }
    const float scale = min(a.frame.scale, b.frame.scale);
    a = scaled_to(a, scale);
    b = scaled_to(b, scale);
    const float count = a.count + b.count;
    if (!centres) {
      return {a.sums + b.sums, a.frame, count, 0.0f};
    }
    const float shift =
        a.frame.shift + (a.sums[values] + b.sums[values] +
                         b.count * (b.frame.shift - a.frame.shift)) /
                            count;
    return {sums_about(a, shift) + sums_about(b, shift), Frame{shift, scale},
            count, 0.0f};
  }

  static Factors finish(Statistic whole, RowInputs row) {
    const float4 means = whole.sums * share_of(whole);
    const float mean = centres ? means[values] : 0.0f;
    const float mean_gradient = centres ? means[gradients] : 0.0f;
    const float variance = means[squares] - mean * mean;
    // In a constant row only eps is left, and scaling it down could lose it.
    const bool is_constant = centres && variance <= 0.0f;
    const float scale = is_constant ? 1.0f : whole.frame.scale;
    const float inverse =
        fast::rsqrt((is_constant ? 0.0f : variance) + row.eps * scale * scale);
    return {whole.frame,   mean,
            inverse,       inverse * scale,
            mean_gradient, (means[products] - mean * mean_gradient) * inverse};
  }

  static float normalized(Factors factors, float x) {
    return (framed(x, factors.frame) - factors.mean) * factors.inverse;
  }

  static float apply(Factors factors, Element element) {
    const float normal = normalized(factors, element.x);
    if (!is_gradient) {
      return normal * element.weight + element.bias;
    }
    return (element.gradient * element.weight - factors.mean_gradient -
            normal * factors.mean_product) *
           factors.unscaled_inverse;
  }
};

using RmsNorm = Norm<false, false>;
using LayerNorm = Norm<true, false>;
using RmsNormGradient = Norm<false, true>;
using LayerNormGradient = Norm<true, true>;
