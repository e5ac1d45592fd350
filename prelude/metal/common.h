// <metal_common>, and the functions that take both integers and floats.

#define ML_NUMBER_FUNCTION(name, count, of_floats, of_integers) \
  namespace precise {                                           \
  ML_FLOAT_AND_HALF(name, count, of_floats)                     \
  ML_INTEGERS(name, count, of_integers)                         \
  ML_LIFT(name, count, __ml::Number, __ml::Mixed)               \
  }                                                             \
  ML_EXPORT(name)

namespace __ml {

ML_CONSTEXPR float float_saturate(float x) {
  return ML_BY_TARGET(x > 0 ? (x < 1 ? x : 1.0f) : 0.0f, ::__saturatef(x));
}

ML_CONSTEXPR float smooth_step(float fraction) {
  const float t = float_saturate(fraction);
  return t * t * (3 - 2 * t);
}

}  // namespace __ml

namespace metal {

// clang-format off
ML_NUMBER_FUNCTION(abs, 1, __ml::float_abs(x), x < 0 ? 0u - __ml::to_unsigned(x) : __ml::to_unsigned(x))
ML_NUMBER_FUNCTION(min, 2, __ml::float_min(x, y), y < x ? y : x)
ML_NUMBER_FUNCTION(max, 2, __ml::float_max(x, y), x < y ? y : x)
ML_NUMBER_FUNCTION(clamp, 3, min(max(x, y), z), min(max(x, y), z))
ML_NUMBER_FUNCTION(min3, 3, min(min(x, y), z), min(min(x, y), z))
ML_NUMBER_FUNCTION(max3, 3, max(max(x, y), z), max(max(x, y), z))
ML_NUMBER_FUNCTION(median3, 3, __ml::float_median(x, y, z), max(min(x, y), min(max(x, y), z)))

ML_MATH(saturate, 1, __ml::float_saturate(x))
ML_MATH(mix, 3, x + (y - x) * z)
ML_MATH(sign, 1, x > 0 ? 1.0f : x < 0 ? -1.0f : x == 0 ? x : 0.0f)
ML_MATH(step, 2, y < x ? 0.0f : 1.0f)
ML_MATH(smoothstep, 3, __ml::smooth_step((z - x) / (y - x)))
// clang-format on

}  // namespace metal
