// What the code's fingerprint sees after include/predefined.h. No kernel is
// compiled with it. Stored tuning results are found by the expansions of both
// files, so neither may change one.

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

// The math mode is a part of the key by itself.
#undef __METAL_MAYBE_FAST_MATH__
#define __METAL_MAYBE_FAST_MATH__ __METAL_PRECISE_MATH__

// Clang's answers would change with its version.
#undef __DATE__
#undef __TIME__
#undef __TIMESTAMP__
#undef __BASE_FILE__
#undef __FILE_NAME__
#undef __INCLUDE_LEVEL__
#undef __FLT_EVAL_METHOD__
#undef __has_attribute
#undef __has_builtin
#undef __has_c_attribute
#undef __has_constexpr_builtin
#undef __has_cpp_attribute
#undef __has_declspec_attribute
#undef __has_embed
#undef __has_include_next
#undef __has_warning
#undef __is_identifier

#define __has_builtin(name) __has_builtin_##name
#define __has_attribute(name) __has_attribute_##name
#define __has_cpp_attribute(name) __has_cpp_attribute_##name

#define __has_builtin___builtin_bit_cast 1
#define __has_builtin___builtin_expect 1
#define __has_builtin___builtin_unreachable 1
#define __has_attribute_aligned 1
#define __has_attribute___aligned__ 1
#define __has_attribute_always_inline 1
#define __has_attribute___always_inline__ 1
#define __has_attribute_const 1
#define __has_attribute___const__ 1
#define __has_attribute_deprecated 1
#define __has_attribute___deprecated__ 1
#define __has_attribute_noinline 1
#define __has_attribute___noinline__ 1
#define __has_attribute_packed 1
#define __has_attribute___packed__ 1
#define __has_attribute_pure 1
#define __has_attribute___pure__ 1
#define __has_attribute_unused 1
#define __has_attribute___unused__ 1
#define __has_cpp_attribute_deprecated 1
#define __has_cpp_attribute___deprecated__ 1
#define __has_cpp_attribute_fallthrough 1
#define __has_cpp_attribute___fallthrough__ 1
#define __has_cpp_attribute_maybe_unused 1
#define __has_cpp_attribute___maybe_unused__ 1
#define __has_cpp_attribute_nodiscard 1
#define __has_cpp_attribute___nodiscard__ 1
#define __has_cpp_attribute_noreturn 1
#define __has_cpp_attribute___noreturn__ 1
