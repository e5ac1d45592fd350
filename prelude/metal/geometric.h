// <metal_geometric>. Sums are formed in float, so a half vector's length does
// not overflow on the way.

namespace __ml {

template <class T, int N>
ML_CONSTEXPR float float_dot(__vectors::vector<T[N]> x,
                             __vectors::vector<T[N]> y) {
  float sum = float(x[0]) * float(y[0]);
  for (int i = 1; i < N; ++i) {
    sum += float(x[i]) * float(y[i]);
  }
  return sum;
}

template <class... A>
concept MixedVectors = MixedFloats<A...> && Vector<shared_t<A...>>;

}  // namespace __ml

#define ML_GEOMETRIC(name, count, Result, ...)                             \
  template <__ml::Floating T, int N>                                       \
  ML_CONSTEXPR auto name(ML_PARAMETERS_##count(__vectors::vector<T[N]>)) { \
    using V = __ml::vector_t<T, N>;                                        \
    using Wide = __ml::vector_t<float, N>;                                 \
    return Result(__VA_ARGS__);                                            \
  }                                                                        \
  template <class... A>                                                    \
    requires __ml::MixedVectors<A...>                                      \
  ML_CONSTEXPR auto name(A... each) {                                      \
    return name(__ml::shared_t<A...>(each)...);                            \
  }

// Each namespace has its own, over its own sqrt and rsqrt.
#define ML_LENGTHS                                        \
  ML_GEOMETRIC(length, 1, T, sqrt(__ml::float_dot(x, x))) \
  ML_GEOMETRIC(distance, 2, T, length(Wide(x) - Wide(y))) \
  ML_GEOMETRIC(normalize, 1, V, Wide(x) * rsqrt(__ml::float_dot(x, x)))

namespace metal {

ML_GEOMETRIC(dot, 2, T, __ml::float_dot(x, y))
ML_GEOMETRIC(length_squared, 1, T, __ml::float_dot(x, x))
ML_GEOMETRIC(distance_squared, 2, T, length_squared(Wide(x) - Wide(y)))
ML_GEOMETRIC(cross, 2, V, float(x.y) * y.z - float(x.z) * y.y,
             float(x.z) * y.x - float(x.x) * y.z,
             float(x.x) * y.y - float(x.y) * y.x)
ML_GEOMETRIC(faceforward, 3, V, __ml::float_dot(z, y) < 0 ? x : -x)
ML_GEOMETRIC(reflect, 2, V, Wide(x) - 2 * __ml::float_dot(y, x) * Wide(y))

namespace precise {
ML_LENGTHS
}  // namespace precise
namespace fast {
ML_LENGTHS
}  // namespace fast
using ML_DEFAULT_MATH::distance;
using ML_DEFAULT_MATH::length;
using ML_DEFAULT_MATH::normalize;

template <__ml::Floating T, int N>
ML_CONSTEXPR auto refract(__vectors::vector<T[N]> incident,
                          __vectors::vector<T[N]> normal, float eta) {
  using Wide = __ml::vector_t<float, N>;
  const float along = __ml::float_dot(normal, incident);
  const float k = 1 - eta * eta * (1 - along * along);
  return __ml::vector_t<T, N>(
      k < 0 ? Wide(0)
            : eta * Wide(incident) - (eta * along + sqrt(k)) * Wide(normal));
}

}  // namespace metal
