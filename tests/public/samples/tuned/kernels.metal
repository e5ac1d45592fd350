// clang-format off
// Each value of CASE is a source. tuning/ has its result from version 0.1.0.
#include <metal_stdlib>
using namespace metal;

#define KERNEL \
  kernel void k(device float* y, uint i [[thread_position_in_grid]])

#if CASE == 1
KERNEL { y[i] = 1; }

#elif CASE == 2
METAL_FUNC float limit(float x) { return x < INFINITY ? x : -HUGE_VALF; }
KERNEL {
  assert(i < UINT_MAX);
  y[i] = limit(M_PI_F * FLT_EPSILON) + float(HALF_MAX) + __METAL_VERSION__ +
         __builtin_popcountll(i) + (__builtin_inff() > MAXFLOAT) + __LINE__;
}

#elif CASE == 3
KERNEL {
#ifdef __cplusplus
  y[i] = 2;
#endif
#if defined(__clang__) || defined(__has_warning) || defined(__DATE__)
  y[i] = 3;
#endif
#if __has_builtin(__builtin_expect) && !__has_builtin(__builtin_assume) && \
    __has_attribute(__aligned__) && !__has_attribute(ext_vector_type)
  y[i] = 4;
#endif
#if __has_cpp_attribute(nodiscard) && !__has_cpp_attribute(likely) && \
    __has_feature(cxx_constexpr) && __has_include("scale.h")
  y<:i:> = i > 1 and i < 9;
#endif
}

#elif CASE == 4
#include <TargetConditionals.h>
#include <simd/simd.h>

#include "scale.h"
#include <scale.h>
KERNEL { y[i] = scale(simd_float2(i, TARGET_OS_OSX)).x; }

#elif CASE == 5
#define N 4
#define PRAGMA(words) _Pragma(#words)
#define FULLY _Pragma("clang loop unroll(full)")
#pragma METAL internals : enable
#pragma clang diagnostic push
#pragma GCC diagnostic ignored "-Wunused"
#pragma mark A  section
#pragma push_macro("N")
#pragma pop_macro("N")
KERNEL {
  y[i] = 0;
#pragma unroll
  for (int j = 0; j < N; ++j) y[i] += j;
#pragma unroll N
  for (int j = 0; j < N; ++j) y[i] += j;
#pragma unroll(N*2/2+1*1)  // A remark.
  for (int j = 0; j < N; ++j) y[i] += j;
  PRAGMA(clang loop unroll_count(N)) for (int j = 0; j < N; ++j) y[i] += j;
  FULLY for (int j = 0; j < N; ++j) y[i] += j;
}
#pragma clang diagnostic pop

#elif CASE == 6
constant float gain [[function_constant(0)]];
constant int2 steps [[function_constant(1)]];
constant bool is_on [[function_constant(2)]];
KERNEL { y[i] = is_on ? gain * steps.y : TWICE(OFFSET); }

#elif CASE == 7
KERNEL { y[i] = __METAL_MAYBE_FAST_MATH__ + __FAST_MATH__; }

#elif CASE == 8
#define QUOTED(...) #__VA_ARGS__
#define EXPANDED(...) QUOTED(__VA_ARGS__)
static_assert(true, EXPANDED(
    __METAL__ __METAL_VERSION__ __METAL_MACOS__ __HAVE_BFLOAT__ __HAVE_FMA__
    __HAVE_MAX3__ __HAVE_MIN3__ __HAVE_MEDIAN3__ __HAVE_NEXTAFTER__
    __HAVE_ATOMIC_FLOAT__ __HAVE_ATOMIC_ULONG__ __HAVE_ATOMIC_ULONG_MIN_MAX__
    __HAVE_QUADGROUP__ __HAVE_SIMDGROUP__ __HAVE_SIMDGROUP_BALLOT__
    __HAVE_SIMDGROUP_REDUCTION__ __HAVE_SIMDGROUP_SHUFFLE_AND_FILL__
    __HAVE_SIMDGROUP_MATRIX__ __cpp_variable_templates METAL_FUNC
    METAL_INTERNAL METAL_ALWAYS_INLINE __METAL_FAST_MATH__
    __METAL_PRECISE_MATH__ __METAL_MAYBE_FAST_MATH__ NULL assert(1)
    __builtin_inff() __builtin_huge_valf() __builtin_nanf(1)
    __builtin_ctz(1) __builtin_clz(1) __builtin_popcount(1) __builtin_ctzl(1)
    __builtin_clzl(1) __builtin_popcountl(1) __builtin_ctzll(1)
    __builtin_clzll(1) __builtin_popcountll(1) CHAR_BIT SCHAR_MAX SCHAR_MIN
    UCHAR_MAX CHAR_MAX CHAR_MIN SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN
    UINT_MAX LONG_MAX LONG_MIN ULONG_MAX INT8_MAX INT8_MIN UINT8_MAX INT16_MAX
    INT16_MIN UINT16_MAX INT32_MAX INT32_MIN UINT32_MAX INT64_MAX INT64_MIN
    UINT64_MAX SIZE_MAX INFINITY NAN HUGE_VALF HUGE_VALH HUGE_VALBF MAXFLOAT
    MAXHALF MAXBFLOAT FP_ILOGB0 FP_ILOGBNAN FLT_DIG FLT_MANT_DIG
    FLT_MAX_10_EXP FLT_MAX_EXP FLT_MIN_10_EXP FLT_MIN_EXP FLT_RADIX FLT_MAX
    FLT_MIN FLT_EPSILON HALF_DIG HALF_MANT_DIG HALF_MAX_10_EXP HALF_MAX_EXP
    HALF_MIN_10_EXP HALF_MIN_EXP HALF_RADIX HALF_MAX HALF_MIN HALF_EPSILON
    BFLT_DIG BFLT_MANT_DIG BFLT_MAX_10_EXP BFLT_MAX_EXP BFLT_MIN_10_EXP
    BFLT_MIN_EXP BFLT_RADIX BFLT_MAX BFLT_MIN BFLT_EPSILON M_E_F M_LOG2E_F
    M_LOG10E_F M_LN2_F M_LN10_F M_PI_F M_PI_2_F M_PI_4_F M_1_PI_F M_2_PI_F
    M_2_SQRTPI_F M_SQRT2_F M_SQRT1_2_F M_E_H M_LOG2E_H M_LOG10E_H M_LN2_H
    M_LN10_H M_PI_H M_PI_2_H M_PI_4_H M_1_PI_H M_2_PI_H M_2_SQRTPI_H M_SQRT2_H
    M_SQRT1_2_H M_E_BF M_LOG2E_BF M_LOG10E_BF M_LN2_BF M_LN10_BF M_PI_BF
    M_PI_2_BF M_PI_4_BF M_1_PI_BF M_2_PI_BF M_2_SQRTPI_BF M_SQRT2_BF
    M_SQRT1_2_BF));
KERNEL { y[i] = 8; }
#endif
