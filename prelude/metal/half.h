// half and bfloat: 16 bits that round, to nearest even, after each operation.

namespace __ml {

/// The float next to x whose last bit is set, unless x is a float. Rounding it
/// again to a narrower type equals rounding x once.
constexpr float round_to_odd(double x) {
  if (x >= 0x1.fffffep127 || x <= -0x1.fffffep127) {
    return x > 0 ? float_infinity : -float_infinity;
  }
  const float nearest = float(x);
  if (nearest == x || x != x) {
    return nearest;
  }
  const bool rounded_away = x > 0 ? nearest > x : nearest < x;
  return float_with_bits((bits_of(nearest) - rounded_away) | 1);
}

template <Integer T>
ML_CONSTEXPR float round_to_odd(T x) {
  if constexpr (sizeof(T) < 4) {
    return float(x);
  } else {
    const T size = x < 0 ? ~x : x;
    T dropped = 0;
    for (int bit = 24; bit < int(sizeof(T)) * 8; bit += 8) {
      dropped = size >> bit ? dropped << 8 | 0xff : dropped;
    }
    return float((x | ((x & dropped) + dropped)) & ~dropped);
  }
}

#ifdef __METALLOID_CUDA__
#define ML_HALF_INSTRUCTION(name)                                  \
  static unsigned short name(unsigned short a, unsigned short b) { \
    asm(#name ".f16 %0, %1, %2;" : "=h"(a) : "h"(a), "h"(b));      \
    return a;                                                      \
  }                                                                \
  static unsigned name##_pair(unsigned a, unsigned b) {            \
    asm(#name ".f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));    \
    return a;                                                      \
  }

struct half_instructions {
  static float to_float(unsigned short bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
  static unsigned short from_float(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
  }
  ML_HALF_INSTRUCTION(add)
  ML_HALF_INSTRUCTION(sub)
  ML_HALF_INSTRUCTION(mul)
  static unsigned short fma(unsigned short a, unsigned short b,
                            unsigned short c) {
    asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(a) : "h"(a), "h"(b), "h"(c));
    return a;
  }
  static unsigned fma_pair(unsigned a, unsigned b, unsigned c) {
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(a) : "r"(a), "r"(b), "r"(c));
    return a;
  }
};

inline unsigned short bfloat_by_instruction(float x) {
  unsigned short bits = 0;
  if constexpr (__raw::architecture >= 800) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  }
  return bits;
}
#endif

template <class A, class B>
concept NarrowPair = (Narrow<A> && Number<B>) || (Narrow<B> && Number<A>);

/// The type of the values that a variable of type T holds.
template <class T>
struct stored {
  using type = T;
};
template <Narrow T>
struct stored<T> {
  using type = typename T::__scalar;
};

/// A user's class that converts to a number.
template <class C>
concept NumberLike = __is_class(C) && !Vector<C> && !requires {
  typename C::__is_narrow;
} && Converts<C&, float>;

template <class C, class T>
concept HasConversion = requires(C c) { c.operator T(); };

}  // namespace __ml

namespace __scalars {

struct half_format {
  static constexpr int dtype = 9;
  // Every integer that a half can hold is a float too.
  static constexpr bool rounds_integers_twice = false;
#ifdef __METALLOID_CUDA__
  using instructions = __ml::half_instructions;
#endif

  static ML_CONSTEXPR float decode(unsigned short bits) {
#ifdef __METALLOID_CUDA__
    if (!__builtin_is_constant_evaluated()) {
      return instructions::to_float(bits);
    }
#else
    if (__raw::converts_half && !__builtin_is_constant_evaluated()) {
      return __raw::half_to_float(bits);
    }
#endif
    const unsigned word = bits;
    const int size = word & 0x7fff;
    const unsigned normal =
        (size << 13) + (size >= 0x7c00 ? 224 << 23 : 112 << 23);
    const unsigned tiny = __ml::bits_of(float(size) * 0x1p-24f);
    const unsigned is_tiny = -unsigned(size < 0x400);
    return __ml::float_with_bits((tiny & is_tiny) | (normal & ~is_tiny) |
                                 (word & 0x8000) << 16);
  }

  static ML_CONSTEXPR unsigned short encode(float x) {
#ifdef __METALLOID_CUDA__
    if (!__builtin_is_constant_evaluated()) {
      return instructions::from_float(x);
    }
#else
    if (__raw::converts_half && !__builtin_is_constant_evaluated()) {
      return __raw::float_to_half(x);
    }
#endif
    const int size = __ml::bits_of(x) & 0x7fffffff;
    const int capped = size < 0x47800000 ? size : 0x47800000;
    const int exponent =
        (capped > 0x38800000 ? capped : 0x38800000) & 0x7f800000;
    // Adding 2^13 times x's power of two leaves just the bits of a half.
    const float sum = __ml::float_with_bits(capped) +
                      __ml::float_with_bits(exponent + (13 << 23));
    const unsigned rounded =
        ((exponent - 0x38800000) >> 13) + (__ml::bits_of(sum) & 0xfff);
    return rounded | (size > 0x7f800000 ? 0x200 : 0) |
           (__ml::bits_of(x) >> 16 & 0x8000);
  }
};

struct bfloat_format {
  static constexpr int dtype = 10;
  static constexpr bool rounds_integers_twice = true;

  static ML_CONSTEXPR float decode(unsigned short bits) {
    return __ml::float_with_bits(unsigned(bits) << 16);
  }

  static ML_CONSTEXPR unsigned short encode(float x) {
#ifdef __METALLOID_CUDA__
    if (__raw::architecture >= 800 && !__builtin_is_constant_evaluated()) {
      return __ml::bfloat_by_instruction(x);
    }
#endif
    const unsigned bits = __ml::bits_of(x);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

#define ML_NARROW_ASSIGNMENT(op)                                             \
  template <class A, class B>                                                \
    requires __ml::NarrowPair<__ml::bare_t<A>, B>                            \
  friend ML_CONSTEXPR A& operator op## = (A & a, B b) {                      \
    a = __ml::convert<typename __ml::stored<__ml::bare_t<A>>::type>(a op b); \
    return a;                                                                \
  }

#define ML_NARROW_ARITHMETIC(op, instruction)                                  \
  template <class A, class B>                                                  \
    requires __ml::NarrowPair<A, B>                                            \
  friend ML_CONSTEXPR auto operator op(A a, B b) {                             \
    using R = __ml::mixed_t<A, B>;                                             \
    if constexpr (__ml::Native<R>) {                                           \
      if (!__builtin_is_constant_evaluated()) {                                \
        return R::__from_bits(                                                 \
            R::__format::instructions::instruction(R(a).__bits, R(b).__bits)); \
      }                                                                        \
    }                                                                          \
    return R(float(R(a)) op float(R(b)));                                      \
  }                                                                            \
  ML_NARROW_ASSIGNMENT(op)

#define ML_NARROW_COMPARISON(op)                   \
  template <class A, class B>                      \
    requires __ml::NarrowPair<A, B>                \
  friend ML_CONSTEXPR bool operator op(A a, B b) { \
    using R = __ml::mixed_t<A, B>;                 \
    return float(R(a)) op float(R(b));             \
  }

/// A float has more than twice their digits, so working in float and rounding
/// again gives the correctly rounded result.
struct narrow_operators {
  ML_NARROW_ARITHMETIC(+, add)
  ML_NARROW_ARITHMETIC(-, sub)
  ML_NARROW_ARITHMETIC(*, mul)
  template <class A, class B>
    requires __ml::NarrowPair<A, B>
  friend ML_CONSTEXPR auto operator/(A a, B b) {
    using R = __ml::mixed_t<A, B>;
#ifdef __METALLOID_CUDA__
    // In fast mode `/` is approximate, which MSL allows for floats alone.
    if (__ml::Narrow<R> && !__builtin_is_constant_evaluated()) {
      return R(::__fdiv_rn(R(a), R(b)));
    }
#endif
    return R(float(R(a)) / float(R(b)));
  }
  ML_NARROW_ASSIGNMENT(/)
  ML_NARROW_COMPARISON(==)
  ML_NARROW_COMPARISON(!=)
  ML_NARROW_COMPARISON(<)
  ML_NARROW_COMPARISON(<=)
  ML_NARROW_COMPARISON(>)
  ML_NARROW_COMPARISON(>=)

  template <__ml::Narrow A>
  friend ML_CONSTEXPR auto operator-(A a) {
    return A::__scalar::__from_bits(a.__bits ^ 0x8000);
  }
  template <__ml::Narrow A>
  friend ML_CONSTEXPR auto operator+(A a) {
    return A::__scalar::__from_bits(a.__bits);
  }
};

/// The overloads for volatile are templates, which keeps the type trivial.
template <class Format>
struct narrow : narrow_operators {
  using __format = Format;
  using __scalar = narrow;
  using __is_narrow = void;

  unsigned short __bits;

  narrow() = default;
  template <__ml::BuiltInNumber T>
  ML_CONSTEXPR narrow(T x) : __bits(Format::encode(__to_float(x))) {}
  template <class = void>
  ML_INLINE narrow(const volatile narrow& x) : __bits(x.__bits) {}
  template <class Other>
    requires __ml::differs<Other, Format>
  ML_CONSTEXPR explicit narrow(narrow<Other> x) : __bits(Format::encode(x)) {}
  template <__ml::NumberLike C>
  ML_CONSTEXPR explicit(__ml::HasConversion<C, narrow>) narrow(C x) : __bits() {
    if constexpr (__ml::HasConversion<C, narrow>) {
      __bits = x.operator narrow().__bits;
    } else {
      const float value = x;
      __bits = Format::encode(value);
    }
  }

  template <class = void>
  ML_INLINE narrow operator=(narrow x) volatile {
    __bits = x.__bits;
    return x;
  }

  ML_CONSTEXPR operator float() const { return Format::decode(__bits); }
  ML_INLINE operator float() const volatile { return Format::decode(__bits); }

  ML_CONSTEXPR narrow& operator++() { return *this += 1; }
  ML_CONSTEXPR narrow& operator--() { return *this -= 1; }
  ML_CONSTEXPR narrow operator++(int) {
    const narrow old = *this;
    *this += 1;
    return old;
  }
  ML_CONSTEXPR narrow operator--(int) {
    const narrow old = *this;
    *this -= 1;
    return old;
  }

  static ML_CONSTEXPR narrow __from_bits(unsigned short bits) {
    narrow x{};
    x.__bits = bits;
    return x;
  }

 private:
  template <class T>
  static ML_CONSTEXPR float __to_float(T x) {
    if constexpr (__ml::same<T, double> ||
                  (__ml::Integer<T> && Format::rounds_integers_twice)) {
      return __ml::round_to_odd(x);
    } else {
      return float(x);
    }
  }
};

/// A half or bfloat with no constructor, which g++ allows in an anonymous
/// struct.
template <class T>
struct narrow_twin : narrow_operators {
  using __format = typename T::__format;
  using __scalar = T;

  unsigned short __bits;

  ML_CONSTEXPR operator T() const { return T::__from_bits(__bits); }
  ML_CONSTEXPR operator float() const { return __format::decode(__bits); }
  ML_CONSTEXPR T operator=(T x) {
    __bits = x.__bits;
    return x;
  }
  ML_INLINE T* operator&() { return reinterpret_cast<T*>(this); }
  ML_INLINE const T* operator&() const {
    return reinterpret_cast<const T*>(this);
  }
};

}  // namespace __scalars

using half = __scalars::narrow<__scalars::half_format>;
using bfloat = __scalars::narrow<__scalars::bfloat_format>;

namespace __ml {

ML_CONSTEXPR half half_literal(double x) { return half(x); }
ML_CONSTEXPR bfloat bfloat_literal(double x) { return bfloat(x); }

}  // namespace __ml
