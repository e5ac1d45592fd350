// The language's own types and operators, where MSL and C++ differ.
#include "frontend/probe.h"

namespace metalloid::test {
namespace {

using Language = ProbeTest;
METALLOID_ON_EVERY_DEVICE(Language);

TEST_P(Language, TypesHaveTheSizesOfTheSpecification) {
  check(R"(
    #include <TargetConditionals.h>
    template <class T, int size, int alignment>
    constexpr constant bool is = sizeof(T) == size && alignof(T) == alignment;
    #define VECTORS(T, n) (is<T, n, n> && is<T##2, 2 * n, 2 * n> && is<T##3, 4 * n, 4 * n> && is<T##4, 4 * n, 4 * n> \
      && is<packed_##T##2, 2 * n, n> && is<packed_##T##3, 3 * n, n> && is<packed_##T##4, 4 * n, n>)
  )",
        R"(
    say(VECTORS(bool, 1) && VECTORS(char, 1) && VECTORS(ushort, 2) && VECTORS(int, 4) && VECTORS(long, 8));
    say(VECTORS(half, 2) && VECTORS(bfloat, 2) && VECTORS(float, 4) && is<size_t, 8, 8>);
    say(is<float3x3, 48, 16> && is<half3x2, 12, 4> && is<half2x3, 16, 8> && is<float4x2, 32, 8>);
    say(char(200 * in[1])); say(__METAL_VERSION__ * TARGET_OS_MAC);
    say(((const device packed_int3*)(in + 1))[1].y);
    coherent(device) device const int* p = in; device coherent const int* q = p + 2; say(*q);
  )",
        {1, 1, 1, -56, 320, 5, 2});
}

TEST_P(Language, VectorsKeepTheirElementType) {
  check("", R"(
    const int one = in[1];
    say((uchar4(200 * one) + uchar4(100)).w); say((uchar2(one) << 9).x); say((short2(-4 * one) >> 17).y);
    say(sizeof(half4(one) * 2.0f)); say((half2(2048 * one) + 1.0f).x); say(sizeof(half(one) * 2.0));
    say(int4(float4(-2.75f * one)).z); say(as_type<uint2>(float2(one)).y == 0x3f800000);
    const bool4 less = int4(0, 1, 2, 0) < one;
    say(as_type<uint>(less) == 0x01000001); say((less && bool4(false, true, true, true)).w); say(not(less).y);
    say((less.x ? float2(1, 2) : 3).y); say((less.y ? float2(1, 2) : 3).y); say(-7 * one / 2); say(7 * one % 4);
    say((int2(7) / int2(in[0], 2)).y); say(float3x3(2.0f * one)[1].y); say(float3x3(2.0f * one)[1].x);
    say(float2x2(1, 2, 3, 4 * one)[1][0]);
  )",
        {44, 2, -2, 8, 2048, 4, -2, 1, 1, 1, 1, 2, 3, -3, 3, 3, 2, 0, 3});
}

TEST_P(Language, LimitsAndTraitsKnowMetalsTypes) {
  check(R"(
    template <class T> using L = numeric_limits<T>;
    template <class T> constexpr constant int kinds =
        is_floating_point_v<T> + 2 * is_integral_v<T> + 4 * is_signed_v<T> + 8 * is_scalar_v<T> + 16 * is_class_v<T>;
    struct Own {};
  )",
        R"(
    say(L<half>::max()); say(L<half>::min()); say(L<half>::epsilon()); say(L<half>::denorm_min());
    say(L<bfloat>::lowest()); say(L<bfloat>::epsilon()); say(L<float>::max() == FLT_MAX); say(L<float>::denorm_min());
    say(L<half>::infinity()); say(isnan(L<float>::quiet_NaN())); say(L<half>::digits); say(L<float>::min_exponent10);
    say(L<char>::min()); say(L<ushort>::max()); say(L<long>::lowest()); say(L<ulong>::max() == ULONG_MAX);
    say(kinds<half>); say(kinds<const bfloat>); say(kinds<uint>); say(kinds<char>); say(kinds<Own>);
    say(is_same_v<make_unsigned_t<int4>, uint4> && is_same_v<common_type_t<half, int>, half>);
    say(is_same_v<conditional_t<false, int, remove_cv_t<const half>>, half> && is_convertible_v<half, float>);
    say(sizeof(declval<half3>())); say(make_uniform(in[3])); say(array<int, 3>{1, 2, in[6]}[2]);
  )",
        {65504, 0x1p-14,  0x1p-10,  0x1p-24, -0x1.fep127, 0x1p-7,
         1,     0x1p-149, INFINITY, 1,       11,          -37,
         -128,  65535,    -0x1p63,  1,       13,          13,
         10,    14,       16,       1,       1,           8,
         3,     6});
}

}  // namespace
}  // namespace metalloid::test
