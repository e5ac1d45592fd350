// The functions that LLVM's code generator calls where a processor lacks an
// instruction, and that the C library does not have.

namespace {

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using u128 = unsigned __int128;

// To the nearest 16-bit float with this many bits of fraction, ties to even.
template <int fraction_bits>
u16 narrow(double value) {
  constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  constexpr u64 infinity = 0x7fff >> fraction_bits << fraction_bits;
  const u64 bits = __builtin_bit_cast(u64, value);
  const u64 sign = bits >> 63 << 15;
  const u64 magnitude = bits << 1 >> 1;
  const u64 fraction = bits << 12 >> 12;
  if (magnitude > u64(0x7ff) << 52) {
    return sign | infinity | 1 << (fraction_bits - 1) |
           fraction >> (52 - fraction_bits);
  }
  const int exponent = int(magnitude >> 52) - 1023 + bias;
  const int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 53) {
    return sign;
  }
  const u64 significand = fraction | u64(1) << 52;
  const u64 below_half = (u64(1) << (dropped - 1)) - 1;
  const u64 rounded =
      (significand + below_half + (significand >> dropped & 1)) >> dropped;
  const u64 result =
      rounded + (exponent < 1 ? 0 : u64(exponent - 1) << fraction_bits);
  return sign | (result < infinity ? result : infinity);
}

float widen(_Float16 value) {
  const u32 bits = __builtin_bit_cast(u16, value);
  const u32 magnitude = bits & 0x7fff;
  u32 result = (magnitude << 13) + (112 << 23);
  if (magnitude >= 0x7c00) {
    result += 112 << 23;
  } else if (magnitude < 0x400) {
    result = __builtin_bit_cast(u32, float(magnitude) * 0x1p-24F);
  }
  return __builtin_bit_cast(float, result | bits >> 15 << 31);
}

// Leaves the remainder in `dividend`.
u128 divide(u128& dividend, u128 divisor) {
  u128 quotient = 0;
#pragma nounroll
  for (int shift = 127; shift >= 0; --shift) {
    if (dividend >> shift >= divisor) {
      dividend -= divisor << shift;
      quotient |= u128(1) << shift;
    }
  }
  return quotient;
}

u128 negated_if(bool is_negative, u128 value) {
  return is_negative ? -value : value;
}

u128 magnitude_of(__int128 value) { return negated_if(value < 0, value); }

// Bits that do not fit a word only matter as a whole, so the lowest stands for
// them all.
template <class Float>
Float to_float(u128 value) {
  const u64 high = value >> 64;
  if (high == 0) {
    return Float(u64(value));
  }
  const int shift = 64 - __builtin_clzl(high);
  const u64 kept = u64(value >> shift) | (value << (128 - shift) != 0);
  return Float(kept) * Float(u64(1) << (shift - 1)) * 2;
}

template <class Float>
Float signed_to_float(__int128 value) {
  const Float magnitude = to_float<Float>(magnitude_of(value));
  return value < 0 ? -magnitude : magnitude;
}

u128 to_integer(double value) {
  const double magnitude = __builtin_fabs(value);
  const u64 high = u64(magnitude * 0x1p-64);
  const u64 low = u64(magnitude - double(high) * 0x1p64);
  return negated_if(value < 0, u128(high) << 64 | low);
}

}  // namespace

extern "C" {

float __extendhfsf2(_Float16 value) { return widen(value); }
double __extendhfdf2(_Float16 value) { return widen(value); }
_Float16 __truncdfhf2(double value) {
  return __builtin_bit_cast(_Float16, narrow<10>(value));
}
_Float16 __truncsfhf2(float value) { return __truncdfhf2(value); }
__bf16 __truncdfbf2(double value) {
  return __builtin_bit_cast(__bf16, narrow<7>(value));
}
__bf16 __truncsfbf2(float value) { return __truncdfbf2(value); }

u128 __udivti3(u128 a, u128 b) { return divide(a, b); }
u128 __umodti3(u128 a, u128 b) {
  divide(a, b);
  return a;
}
u128 __divti3(__int128 a, __int128 b) {
  return negated_if((a < 0) != (b < 0),
                    __udivti3(magnitude_of(a), magnitude_of(b)));
}
u128 __modti3(__int128 a, __int128 b) {
  return negated_if(a < 0, __umodti3(magnitude_of(a), magnitude_of(b)));
}

float __floatuntisf(u128 value) { return to_float<float>(value); }
double __floatuntidf(u128 value) { return to_float<double>(value); }
float __floattisf(__int128 value) { return signed_to_float<float>(value); }
double __floattidf(__int128 value) { return signed_to_float<double>(value); }
u128 __fixsfti(float value) { return to_integer(value); }
u128 __fixdfti(double value) { return to_integer(value); }
u128 __fixunssfti(float value) { return to_integer(value); }
u128 __fixunsdfti(double value) { return to_integer(value); }

}  // extern "C"
