// Names from inside Apple's headers and compiler that published libraries use.

namespace metal {

template <class... Conditions>
using _disjunction = disjunction<Conditions...>;
template <class... Conditions>
using _conjunction = conjunction<Conditions...>;

template <class T, class = void>
struct __is_valid_simdgroup_type : bool_constant<__ml::is_lane_value<T>> {};

}  // namespace metal

// The last argument is one of the __METAL_*_MATH__ macros.
#define ML_MATH_INTRINSIC(name, count)                                      \
  template <class T>                                                        \
  constexpr T __metal_##name(ML_PARAMETERS_##count(T), bool fast = false) { \
    return T(fast ? metal::fast::name(ML_ARGUMENTS_##count())               \
                  : metal::precise::name(ML_ARGUMENTS_##count()));          \
  }

#define ML_SIMD_INTRINSIC(name)               \
  template <class... A>                       \
  inline auto __metal_##name(A... operands) { \
    return metal::name(operands...);          \
  }

ML_MATH_INTRINSIC(acos, 1)
ML_MATH_INTRINSIC(acosh, 1)
ML_MATH_INTRINSIC(asin, 1)
ML_MATH_INTRINSIC(asinh, 1)
ML_MATH_INTRINSIC(atan, 1)
ML_MATH_INTRINSIC(atanh, 1)
ML_MATH_INTRINSIC(ceil, 1)
ML_MATH_INTRINSIC(cos, 1)
ML_MATH_INTRINSIC(cosh, 1)
ML_MATH_INTRINSIC(cospi, 1)
ML_MATH_INTRINSIC(exp, 1)
ML_MATH_INTRINSIC(exp10, 1)
ML_MATH_INTRINSIC(exp2, 1)
ML_MATH_INTRINSIC(fabs, 1)
ML_MATH_INTRINSIC(floor, 1)
ML_MATH_INTRINSIC(fract, 1)
ML_MATH_INTRINSIC(log, 1)
ML_MATH_INTRINSIC(log10, 1)
ML_MATH_INTRINSIC(log2, 1)
ML_MATH_INTRINSIC(rint, 1)
ML_MATH_INTRINSIC(round, 1)
ML_MATH_INTRINSIC(rsqrt, 1)
ML_MATH_INTRINSIC(saturate, 1)
ML_MATH_INTRINSIC(sign, 1)
ML_MATH_INTRINSIC(sin, 1)
ML_MATH_INTRINSIC(sinh, 1)
ML_MATH_INTRINSIC(sinpi, 1)
ML_MATH_INTRINSIC(sqrt, 1)
ML_MATH_INTRINSIC(tan, 1)
ML_MATH_INTRINSIC(tanh, 1)
ML_MATH_INTRINSIC(tanpi, 1)
ML_MATH_INTRINSIC(trunc, 1)
ML_MATH_INTRINSIC(atan2, 2)
ML_MATH_INTRINSIC(copysign, 2)
ML_MATH_INTRINSIC(divide, 2)
ML_MATH_INTRINSIC(fdim, 2)
ML_MATH_INTRINSIC(fmax, 2)
ML_MATH_INTRINSIC(fmin, 2)
ML_MATH_INTRINSIC(fmod, 2)
ML_MATH_INTRINSIC(nextafter, 2)
ML_MATH_INTRINSIC(pow, 2)
ML_MATH_INTRINSIC(powr, 2)
ML_MATH_INTRINSIC(clamp, 3)
ML_MATH_INTRINSIC(fma, 3)
ML_MATH_INTRINSIC(fmax3, 3)
ML_MATH_INTRINSIC(fmedian3, 3)
ML_MATH_INTRINSIC(fmin3, 3)
ML_MATH_INTRINSIC(mix, 3)

template <class T>
constexpr T __metal_frexp(T x, int* exponent) {
  return metal::frexp(x, *exponent);
}
template <class T>
constexpr T __metal_ldexp(T x, int k, bool /*fast*/ = false) {
  return metal::ldexp(x, k);
}

ML_SIMD_INTRINSIC(simd_broadcast)
ML_SIMD_INTRINSIC(simd_broadcast_first)
ML_SIMD_INTRINSIC(simd_shuffle)
ML_SIMD_INTRINSIC(simd_shuffle_up)
ML_SIMD_INTRINSIC(simd_shuffle_down)
ML_SIMD_INTRINSIC(simd_shuffle_xor)
ML_SIMD_INTRINSIC(simd_shuffle_rotate_up)
ML_SIMD_INTRINSIC(simd_shuffle_rotate_down)
ML_SIMD_INTRINSIC(simd_shuffle_and_fill_up)
ML_SIMD_INTRINSIC(simd_shuffle_and_fill_down)
ML_SIMD_INTRINSIC(simd_sum)
ML_SIMD_INTRINSIC(simd_product)
ML_SIMD_INTRINSIC(simd_min)
ML_SIMD_INTRINSIC(simd_max)
ML_SIMD_INTRINSIC(simd_and)
ML_SIMD_INTRINSIC(simd_or)
ML_SIMD_INTRINSIC(simd_xor)
ML_SIMD_INTRINSIC(simd_prefix_inclusive_sum)
ML_SIMD_INTRINSIC(simd_prefix_exclusive_sum)
ML_SIMD_INTRINSIC(simd_prefix_inclusive_product)
ML_SIMD_INTRINSIC(simd_prefix_exclusive_product)
ML_SIMD_INTRINSIC(simd_all)
ML_SIMD_INTRINSIC(simd_any)

// MLX names this in a wrapper for bfloat. What Apple's gives is not known, so
// it has no body, and a kernel that reaches it is refused.
float __metal_simd_xor(float);

template <class T>
constexpr T __metal_get_simdgroup_size(T) {
  return 32;
}
template <class T>
inline T __metal_get_thread_index_in_simdgroup(T) {
  return T(__msl_lane());
}
