// <metal_geometric>. Sums are formed in float, so a half vector's length does
// not overflow on the way.

namespace __ml {

template <class V, int... I>
constexpr float sum_of_products(sequence<int, 0, I...>, V x, V y) {
  refuse_doubles<V>();
  float sum = float(x[0]) * float(y[0]);
  ((sum += float(x[I]) * float(y[I])), ...);
  return sum;
}

template <class V>
constexpr float float_dot(V x, V y) {
  return sum_of_products(indices_t<shape<V>::width>(), x, y);
}

template <class V>
constexpr auto widened(V x) {
  refuse_doubles<V>();
  return __builtin_convertvector(x, with_element_t<V, float>);
}

template <class V>
constexpr V cross_product(V x, V y) {
  return V(float(x[1]) * y[2] - float(x[2]) * y[1],
           float(x[2]) * y[0] - float(x[0]) * y[2],
           float(x[0]) * y[1] - float(x[1]) * y[0]);
}

}  // namespace __ml

#define ML_SCALAR_RESULT(V) __ml::element_t<V>
#define ML_VECTOR_RESULT(V) V

#define ML_GEOMETRIC_FOR(V, name, count, Result, ...)  \
  constexpr Result(V) name(ML_PARAMETERS_##count(V)) { \
    return Result(V)(__VA_ARGS__);                     \
  }

#define ML_GEOMETRIC(...)                                                 \
  ML_GEOMETRIC_FOR(float2, __VA_ARGS__)                                   \
  ML_GEOMETRIC_FOR(float3, __VA_ARGS__)                                   \
  ML_GEOMETRIC_FOR(float4, __VA_ARGS__)                                   \
  ML_GEOMETRIC_FOR(half2, __VA_ARGS__)                                    \
  ML_GEOMETRIC_FOR(half3, __VA_ARGS__)                                    \
  ML_GEOMETRIC_FOR(half4, __VA_ARGS__)                                    \
  template <class V, __ml::if_t<__is_same(                                \
                         V, __ml::other_operand_t<__ml::floats, V>)> = 0> \
  ML_GEOMETRIC_FOR(V, __VA_ARGS__)

// Each namespace has its own, over its own sqrt and rsqrt.
// clang-format off
#define ML_LENGTHS                                                                         \
  ML_GEOMETRIC(length, 1, ML_SCALAR_RESULT, sqrt(__ml::float_dot(x, x)))                   \
  ML_GEOMETRIC(distance, 2, ML_SCALAR_RESULT, length(__ml::widened(x) - __ml::widened(y))) \
  ML_GEOMETRIC(normalize, 1, ML_VECTOR_RESULT, __ml::widened(x) * rsqrt(__ml::float_dot(x, x)))

namespace metal {

ML_GEOMETRIC(dot, 2, ML_SCALAR_RESULT, __ml::float_dot(x, y))
ML_GEOMETRIC(length_squared, 1, ML_SCALAR_RESULT, __ml::float_dot(x, x))
ML_GEOMETRIC(distance_squared, 2, ML_SCALAR_RESULT, length_squared(__ml::widened(x) - __ml::widened(y)))
ML_GEOMETRIC(faceforward, 3, ML_VECTOR_RESULT, __ml::float_dot(z, y) < 0 ? x : -x)
ML_GEOMETRIC(reflect, 2, ML_VECTOR_RESULT, __ml::widened(x) - 2 * __ml::float_dot(y, x) / __ml::float_dot(y, y) * __ml::widened(y))
// clang-format on

ML_GEOMETRIC_FOR(float3, cross, 2, ML_VECTOR_RESULT, __ml::cross_product(x, y))
ML_GEOMETRIC_FOR(half3, cross, 2, ML_VECTOR_RESULT, __ml::cross_product(x, y))

namespace precise {
ML_LENGTHS
}  // namespace precise
namespace fast {
ML_LENGTHS
}  // namespace fast
using ML_DEFAULT_MATH::distance;
using ML_DEFAULT_MATH::length;
using ML_DEFAULT_MATH::normalize;

#define ML_REFRACT(T, N)                                                  \
  constexpr T##N refract(T##N incident, T##N normal, float eta) {         \
    const float along = __ml::float_dot(normal, incident);                \
    const float k = 1 - eta * eta * (1 - along * along);                  \
    return k < 0 ? T##N(0)                                                \
                 : T##N(eta * __ml::widened(incident) -                   \
                        (eta * along + sqrt(k)) * __ml::widened(normal)); \
  }
ML_FOR_EACH_FLOAT_VECTOR(ML_REFRACT)

}  // namespace metal
