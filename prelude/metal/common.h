// <metal_common>, and the functions that take both integers and floats.

#define ML_NUMBER_FUNCTION(name, count, of_floats, of_doubles, of_integers) \
  namespace precise {                                                       \
  ML_WHOLE_FLOATS(float, name, count, of_floats)                            \
  ML_WHOLE_FLOATS(half, name, count, of_floats)                             \
  ML_SCALAR(double, name, count, of_doubles)                                \
  ML_INTEGERS(name, count, of_integers)                                     \
  ML_OTHER_OPERANDS(name, numbers)                                          \
  }                                                                         \
  ML_EXPORT(name)

/// One expression serves T and its vectors.
#define ML_WHOLE_FLOATS(T, name, count, ...) \
  ML_SCALAR(T, name, count, __VA_ARGS__)     \
  ML_SCALAR(T##2, name, count, __VA_ARGS__)  \
  ML_SCALAR(T##3, name, count, __VA_ARGS__)  \
  ML_SCALAR(T##4, name, count, __VA_ARGS__)

/// For a function that is written over min and max.
#define ML_ORDER_FUNCTION(name, ...) \
  ML_NUMBER_FUNCTION(name, 3, (__VA_ARGS__), (__VA_ARGS__), (__VA_ARGS__))

namespace __ml {

constexpr float smooth_step(float t) { return t * t * (3 - 2 * t); }

}  // namespace __ml

namespace metal {

// clang-format off
ML_NUMBER_FUNCTION(abs, 1, fabs(x), __builtin_fabs(x), x < 0 ? 0u - __ml::to_unsigned(x) : __ml::to_unsigned(x))
ML_NUMBER_FUNCTION(min, 2, fmin(x, y), __builtin_fmin(x, y), y < x ? y : x)
ML_NUMBER_FUNCTION(max, 2, fmax(x, y), __builtin_fmax(x, y), x < y ? y : x)
// clang-format on
ML_ORDER_FUNCTION(clamp, min(max(x, y), z))
ML_ORDER_FUNCTION(min3, min(min(x, y), z))
ML_ORDER_FUNCTION(max3, max(max(x, y), z))
ML_ORDER_FUNCTION(median3, max(min(x, y), min(max(x, y), z)))

ML_MATH(saturate, 1, clamp(x, 0.0f, 1.0f))
ML_MATH(mix, 3, x + (y - x) * z)
ML_MATH(sign, 1, x > 0 ? 1.0f : x < 0 ? -1.0f : x == 0 ? x : 0.0f)
ML_MATH(step, 2, y < x ? 0.0f : 1.0f)
ML_MATH(smoothstep, 3, __ml::smooth_step(saturate((z - x) / (y - x))))

}  // namespace metal
