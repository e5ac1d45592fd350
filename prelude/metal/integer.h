// <metal_integer>. abs, min, max and clamp are in common.h.

namespace __ml {

template <class T>
ML_CONSTEXPR auto to_unsigned(T x) {
  return unsigned_of_size<sizeof(T)>(x);
}

template <class T>
ML_CONSTEXPR int count_ones(T x) {
  unsigned long bits = to_unsigned(x);
#ifdef __METALLOID_CUDA__
  if (!__builtin_is_constant_evaluated()) {
    return sizeof(T) == 8 ? ::__popcll(bits) : ::__popc(unsigned(bits));
  }
  int count = 0;
  for (; bits != 0; bits &= bits - 1) {
    ++count;
  }
  return count;
#else
  return __builtin_popcountl(bits);
#endif
}

template <class T>
ML_CONSTEXPR int leading_zeros(T x) {
  constexpr int width = sizeof(T) * 8;
  unsigned long bits = to_unsigned(x);
#ifdef __METALLOID_CUDA__
  if (!__builtin_is_constant_evaluated()) {
    return width == 64 ? ::__clzll(bits)
                       : ::__clz(unsigned(bits)) - (32 - width);
  }
  int count = width;
  for (; bits != 0; bits >>= 1) {
    --count;
  }
  return count;
#else
  return bits == 0 ? width : __builtin_clzl(bits) - (64 - width);
#endif
}

template <class T>
ML_CONSTEXPR int trailing_zeros(T x) {
  const auto bits = to_unsigned(x);
  return count_ones(decltype(bits)(~bits & (bits - 1u)));
}

template <class T>
ML_CONSTEXPR T reversed(T x) {
  constexpr int width = sizeof(T) * 8;
#ifdef __METALLOID_CUDA__
  if (!__builtin_is_constant_evaluated()) {
    return width == 64 ? T(::__brevll(x))
                       : T(::__brev(unsigned(x)) >> (-width & 31));
  }
#endif
  auto bits = to_unsigned(x);
  auto mask = decltype(bits)(-1);
  for (int step = width / 2; step > 0; step /= 2) {
    mask ^= mask << step;
    bits = (bits >> step & mask) | (bits & mask) << step;
  }
  return T(bits);
}

template <class T>
ML_CONSTEXPR T rotated(T x, T count) {
  const auto bits = to_unsigned(x);
  return T(bits << wrapped_count<T>(count) |
           bits >> wrapped_count<T>(0u - unsigned(count)));
}

/// The upper half of the full product.
template <class T>
ML_CONSTEXPR T high_product(T x, T y) {
  if constexpr (sizeof(T) < 8) {
    using Wide = choose_t<has_sign<T>, long, unsigned long>;
    return T(Wide(x) * Wide(y) >> sizeof(T) * 8);
  } else {
#ifdef __METALLOID_CUDA__
    if (!__builtin_is_constant_evaluated()) {
      return has_sign<T> ? T(::__mul64hi(x, y)) : T(::__umul64hi(x, y));
    }
    const unsigned long a = x, b = y, low = 0xffffffff;
    const unsigned long inner =
        (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
    const unsigned long outer = (a & low) * (b >> 32) + (inner & low);
    return T((a >> 32) * (b >> 32) + (inner >> 32) + (outer >> 32) -
             (x < 0 ? b : 0) - (y < 0 ? a : 0));
#else
    using Wide = choose_t<has_sign<T>, __int128, unsigned __int128>;
    return T(Wide(x) * Wide(y) >> 64);
#endif
  }
}

template <class T>
ML_CONSTEXPR T wrapping_sum(T x, T y) {
  return T(to_unsigned(x) + to_unsigned(y));
}

template <class T>
ML_CONSTEXPR T saturated_sum(T x, T y) {
  return y > 0 ? (x > highest<T> - y ? highest<T> : T(x + y))
               : (x < lowest<T> - y ? lowest<T> : T(x + y));
}

template <class T>
ML_CONSTEXPR T saturated_difference(T x, T y) {
  return y > 0 ? (x < lowest<T> + y ? lowest<T> : T(x - y))
               : (x > highest<T> + y ? highest<T> : T(x - y));
}

/// x * y + z, formed in two words and then clamped.
template <class T>
ML_CONSTEXPR T saturated_multiply_add(T x, T y, T z) {
  using Bits = unsigned_of_size<sizeof(T)>;
  const Bits product = Bits(1ul * Bits(x) * Bits(y));
  const Bits low = Bits(product + Bits(z));
  const T high =
      T(Bits(high_product(x, y)) + Bits(low < product) - Bits(z < 0));
  const bool fits = high == (T(low) < 0 ? T(-1) : T(0));
  return fits ? T(low) : high < 0 ? lowest<T> : highest<T>;
}

template <class T>
ML_CONSTEXPR auto distance_between(T x, T y) {
  return to_unsigned(T(x > y ? to_unsigned(x) - to_unsigned(y)
                             : to_unsigned(y) - to_unsigned(x)));
}

template <class T>
ML_CONSTEXPR T extracted(T x, unsigned offset, unsigned bits) {
  constexpr unsigned width = sizeof(T) * 8;
  const T raised = T(to_unsigned(x) << wrapped_count<T>(width - offset - bits));
  return bits == 0 ? T(0) : T(raised >> wrapped_count<T>(width - bits));
}

template <class T>
ML_CONSTEXPR T inserted(T base, T insert, unsigned offset, unsigned bits) {
  const auto ones = to_unsigned(T(-1)) >> wrapped_count<T>(0u - bits);
  const T mask = bits == 0 ? T(0) : T(ones << wrapped_count<T>(offset));
  return T((base & ~mask) |
           (to_unsigned(insert) << wrapped_count<T>(offset) & mask));
}

}  // namespace __ml

namespace metal {

ML_INTEGER_FUNCTION(popcount, 1, __ml::count_ones(x))
ML_INTEGER_FUNCTION(clz, 1, __ml::leading_zeros(x))
ML_INTEGER_FUNCTION(ctz, 1, __ml::trailing_zeros(x))
ML_INTEGER_FUNCTION(reverse_bits, 1, __ml::reversed(x))
ML_INTEGER_FUNCTION(rotate, 2, __ml::rotated(x, y))
ML_INTEGER_FUNCTION(addsat, 2, __ml::saturated_sum(x, y))
ML_INTEGER_FUNCTION(subsat, 2, __ml::saturated_difference(x, y))
ML_INTEGER_FUNCTION(hadd, 2, (x >> 1) + (y >> 1) + (x & y & 1))
ML_INTEGER_FUNCTION(rhadd, 2, (x >> 1) + (y >> 1) + ((x | y) & 1))
ML_INTEGER_FUNCTION(mulhi, 2, __ml::high_product(x, y))
ML_INTEGER_FUNCTION(madhi, 3, __ml::wrapping_sum(__ml::high_product(x, y), z))
ML_INTEGER_FUNCTION(madsat, 3, __ml::saturated_multiply_add(x, y, z))

// Operands beyond 24 bits give any result, so the full product will do.
ML_SCALAR(int, mul24, 2, unsigned(x) * unsigned(y))
ML_SCALAR(unsigned, mul24, 2, x* y)
ML_LIFT(mul24, 2, __ml::Integer, __ml::Mixed)
ML_SCALAR(int, mad24, 3, unsigned(x) * unsigned(y) + unsigned(z))
ML_SCALAR(unsigned, mad24, 3, x* y + z)
ML_LIFT(mad24, 3, __ml::Integer, __ml::Mixed)

#define ML_BIT_FIELDS(T, ...)                                                  \
  ML_CONSTEXPR auto absdiff(T x, T y) { return __ml::distance_between(x, y); } \
  ML_CONSTEXPR T extract_bits(T x, unsigned offset, unsigned bits) {           \
    return __ml::extracted(x, offset, bits);                                   \
  }                                                                            \
  ML_CONSTEXPR T insert_bits(T base, T insert, unsigned offset,                \
                             unsigned bits) {                                  \
    return __ml::inserted(base, insert, offset, bits);                         \
  }
ML_FOR_EACH_INTEGER(ML_BIT_FIELDS)

template <__ml::Integer T, int N>
ML_CONSTEXPR auto absdiff(__vectors::vector<T[N]> x,
                          __vectors::vector<T[N]> y) {
  return __ml::map<__ml::unsigned_of_size<sizeof(T)>, N>(
      [](T p, T q) { return __ml::distance_between(p, q); }, x, y);
}
template <class... A>
  requires __ml::Mixed<A...>
ML_CONSTEXPR auto absdiff(A... each) {
  return absdiff(__ml::shared_t<A...>(each)...);
}

template <__ml::Integer T, int N>
ML_CONSTEXPR auto extract_bits(__vectors::vector<T[N]> x, unsigned offset,
                               unsigned bits) {
  return __ml::map<T, N>([=](T p) { return __ml::extracted(p, offset, bits); },
                         x);
}

template <__ml::Integer T, int N>
ML_CONSTEXPR auto insert_bits(__vectors::vector<T[N]> base,
                              __vectors::vector<T[N]> insert, unsigned offset,
                              unsigned bits) {
  return __ml::map<T, N>(
      [=](T p, T q) { return __ml::inserted(p, q, offset, bits); }, base,
      insert);
}
template <class T, class U>
  requires __ml::Mixed<T, U>
ML_CONSTEXPR T insert_bits(T base, U insert, unsigned offset, unsigned bits) {
  using Unpacked = __ml::shared_t<T>;
  return insert_bits(Unpacked(base), Unpacked(insert), offset, bits);
}

}  // namespace metal
