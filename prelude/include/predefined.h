// The macros that every MSL source sees.

#define __METAL__ 1
#ifndef __METAL_VERSION__
#define __METAL_VERSION__ 320
#endif
#define __METAL_MACOS__ 1
#define __HAVE_BFLOAT__ 1
#define __HAVE_FMA__ 1
#define __HAVE_MAX3__ 1
#define __HAVE_MIN3__ 1
#define __HAVE_MEDIAN3__ 1
#define __HAVE_NEXTAFTER__ 1
#define __HAVE_ATOMIC_FLOAT__ 1
#define __HAVE_ATOMIC_ULONG__ 1
#define __HAVE_ATOMIC_ULONG_MIN_MAX__ 1
#define __HAVE_QUADGROUP__ 1
#define __HAVE_SIMDGROUP__ 1
#define __HAVE_SIMDGROUP_BALLOT__ 1
#define __HAVE_SIMDGROUP_REDUCTION__ 1
#define __HAVE_SIMDGROUP_SHUFFLE_AND_FILL__ 1
#define __HAVE_SIMDGROUP_MATRIX__ 1
#define __cpp_variable_templates 201304L

#define METAL_FUNC inline
#define METAL_INTERNAL inline
#define METAL_ALWAYS_INLINE

#define __METAL_FAST_MATH__ true
#define __METAL_PRECISE_MATH__ false
#ifdef __FAST_MATH__
#define __METAL_MAYBE_FAST_MATH__ __METAL_FAST_MATH__
#else
#define __METAL_MAYBE_FAST_MATH__ __METAL_PRECISE_MATH__
#endif

#define NULL nullptr
// As on Metal without shader validation, the condition is not evaluated.
#define assert(...) ((void)0)

// Clang's built-ins that NVRTC lacks, or lacks in constant expressions.
#define __builtin_inff() __ml::float_infinity
#define __builtin_huge_valf() __ml::float_infinity
#define __builtin_nanf(payload) __ml::float_nan
#define __builtin_ctz(...) __ml::trailing_zeros<unsigned>(__VA_ARGS__)
#define __builtin_clz(...) __ml::leading_zeros<unsigned>(__VA_ARGS__)
#define __builtin_popcount(...) __ml::count_ones<unsigned>(__VA_ARGS__)
#define __builtin_ctzl(...) __ml::trailing_zeros<unsigned long>(__VA_ARGS__)
#define __builtin_clzl(...) __ml::leading_zeros<unsigned long>(__VA_ARGS__)
#define __builtin_popcountl(...) __ml::count_ones<unsigned long>(__VA_ARGS__)
#define __builtin_ctzll __builtin_ctzl
#define __builtin_clzll __builtin_clzl
#define __builtin_popcountll __builtin_popcountl

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-9223372036854775807L - 1)
#define ULONG_MAX 18446744073709551615UL
#define INT8_MAX SCHAR_MAX
#define INT8_MIN SCHAR_MIN
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define UINT16_MAX USHRT_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LONG_MAX
#define INT64_MIN LONG_MIN
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX

#define INFINITY __builtin_bit_cast(float, 0x7f800000u)
#define NAN __builtin_bit_cast(float, 0x7fc00000u)
#define HUGE_VALF INFINITY
#define HUGE_VALH half(INFINITY)
#define HUGE_VALBF bfloat(INFINITY)
#define MAXFLOAT FLT_MAX
#define MAXHALF HALF_MAX
#define MAXBFLOAT BFLT_MAX
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MIN

#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_10_EXP 38
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MIN_EXP (-125)
#define FLT_RADIX 2
#define FLT_MAX 3.4028234663852886e38f
#define FLT_MIN 1.1754943508222875e-38f
#define FLT_EPSILON 1.1920928955078125e-7f

#define HALF_DIG 3
#define HALF_MANT_DIG 11
#define HALF_MAX_10_EXP 4
#define HALF_MAX_EXP 16
#define HALF_MIN_10_EXP (-4)
#define HALF_MIN_EXP (-13)
#define HALF_RADIX 2
#define HALF_MAX 65504.0h
#define HALF_MIN 6.103515625e-5h
#define HALF_EPSILON 9.765625e-4h

#define BFLT_DIG 2
#define BFLT_MANT_DIG 8
#define BFLT_MAX_10_EXP 38
#define BFLT_MAX_EXP 128
#define BFLT_MIN_10_EXP (-37)
#define BFLT_MIN_EXP (-125)
#define BFLT_RADIX 2
#define BFLT_MAX 3.3895313892515355e38bf
#define BFLT_MIN 1.1754943508222875e-38bf
#define BFLT_EPSILON 7.8125e-3bf

#define M_E_F 2.7182818284590f
#define M_LOG2E_F 1.4426950408890f
#define M_LOG10E_F 0.4342944819033f
#define M_LN2_F 0.6931471805599f
#define M_LN10_F 2.3025850929940f
#define M_PI_F 3.1415926535898f
#define M_PI_2_F 1.5707963267949f
#define M_PI_4_F 0.7853981633974f
#define M_1_PI_F 0.3183098861838f
#define M_2_PI_F 0.6366197723676f
#define M_2_SQRTPI_F 1.1283791670955f
#define M_SQRT2_F 1.4142135623731f
#define M_SQRT1_2_F 0.7071067811865f

#define M_E_H 2.7182818284590h
#define M_LOG2E_H 1.4426950408890h
#define M_LOG10E_H 0.4342944819033h
#define M_LN2_H 0.6931471805599h
#define M_LN10_H 2.3025850929940h
#define M_PI_H 3.1415926535898h
#define M_PI_2_H 1.5707963267949h
#define M_PI_4_H 0.7853981633974h
#define M_1_PI_H 0.3183098861838h
#define M_2_PI_H 0.6366197723676h
#define M_2_SQRTPI_H 1.1283791670955h
#define M_SQRT2_H 1.4142135623731h
#define M_SQRT1_2_H 0.7071067811865h

#define M_E_BF 2.7182818284590bf
#define M_LOG2E_BF 1.4426950408890bf
#define M_LOG10E_BF 0.4342944819033bf
#define M_LN2_BF 0.6931471805599bf
#define M_LN10_BF 2.3025850929940bf
#define M_PI_BF 3.1415926535898bf
#define M_PI_2_BF 1.5707963267949bf
#define M_PI_4_BF 0.7853981633974bf
#define M_1_PI_BF 0.3183098861838bf
#define M_2_PI_BF 0.6366197723676bf
#define M_2_SQRTPI_BF 1.1283791670955bf
#define M_SQRT2_BF 1.4142135623731bf
#define M_SQRT1_2_BF 0.7071067811865bf
