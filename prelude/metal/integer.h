// <metal_integer>. abs, min, max and clamp are in common.h.

namespace __ml {

template <class T>
constexpr auto to_unsigned(T x) {
  return unsigned_of_size<sizeof(T)>(x);
}

template <class T>
constexpr uint wrapped_count(uint count) {
  return count & (sizeof(T) * 8 - 1);
}

template <class T>
constexpr T reversed(T x) {
  if constexpr (sizeof(T) == 8) {
    return T(__builtin_bitreverse64(x));
  } else {
    return T(__builtin_bitreverse32(x) >> (32 - sizeof(T) * 8));
  }
}

template <class T>
constexpr T rotated(T x, T count) {
  const auto bits = to_unsigned(x);
  return T(bits << wrapped_count<T>(count) |
           bits >> wrapped_count<T>(0u - unsigned(count)));
}

/// The upper half of the full product.
template <class T>
constexpr T high_product(T x, T y) {
  if constexpr (sizeof(T) < 8) {
    using Wide = choose_t<__is_signed(T), long, unsigned long>;
    return T(Wide(x) * Wide(y) >> sizeof(T) * 8);
  } else {
    using Wide = choose_t<__is_signed(T), __int128, unsigned __int128>;
    return T(Wide(x) * Wide(y) >> 64);
  }
}

template <class T>
constexpr T wrapping_sum(T x, T y) {
  return T(to_unsigned(x) + to_unsigned(y));
}

template <class T>
constexpr T saturated_sum(T x, T y) {
  return y > 0 ? (x > highest<T> - y ? highest<T> : T(x + y))
               : (x < lowest<T> - y ? lowest<T> : T(x + y));
}

template <class T>
constexpr T saturated_difference(T x, T y) {
  return y > 0 ? (x < lowest<T> + y ? lowest<T> : T(x - y))
               : (x > highest<T> + y ? highest<T> : T(x - y));
}

/// x * y + z, formed in two words and then clamped.
template <class T>
constexpr T saturated_multiply_add(T x, T y, T z) {
  using Bits = unsigned_of_size<sizeof(T)>;
  const Bits product = Bits(1ul * Bits(x) * Bits(y));
  const Bits low = Bits(product + Bits(z));
  const T high =
      T(Bits(high_product(x, y)) + Bits(low < product) - Bits(z < 0));
  const bool fits = high == (T(low) < 0 ? T(-1) : T(0));
  return fits ? T(low) : high < 0 ? lowest<T> : highest<T>;
}

template <class T>
constexpr auto distance_between(T x, T y) {
  return to_unsigned(T(x > y ? to_unsigned(x) - to_unsigned(y)
                             : to_unsigned(y) - to_unsigned(x)));
}

template <class T>
constexpr T extracted(T x, unsigned offset, unsigned bits) {
  constexpr unsigned width = sizeof(T) * 8;
  const T raised = T(to_unsigned(x) << wrapped_count<T>(width - offset - bits));
  return bits == 0 ? T(0) : T(raised >> wrapped_count<T>(width - bits));
}

template <class T>
constexpr T inserted(T base, T insert, unsigned offset, unsigned bits) {
  const auto ones = to_unsigned(T(-1)) >> wrapped_count<T>(0u - bits);
  const T mask = bits == 0 ? T(0) : T(ones << wrapped_count<T>(offset));
  return T((base & ~mask) |
           (to_unsigned(insert) << wrapped_count<T>(offset) & mask));
}

}  // namespace __ml

namespace metal {

ML_INTEGER_FUNCTION(popcount, 1, __builtin_popcountg(__ml::to_unsigned(x)))
ML_INTEGER_FUNCTION(clz, 1,
                    __builtin_clzg(__ml::to_unsigned(x), int(sizeof(x) * 8)))
ML_INTEGER_FUNCTION(ctz, 1,
                    __builtin_ctzg(__ml::to_unsigned(x), int(sizeof(x) * 8)))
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
#define ML_SHORT_PRODUCT(name, count, ...)     \
  ML_OVERLOADS(int, name, count, __VA_ARGS__)  \
  ML_OVERLOADS(uint, name, count, __VA_ARGS__) \
  ML_OTHER_OPERANDS(name, integers)
ML_SHORT_PRODUCT(mul24, 2, uint(x) * uint(y))
ML_SHORT_PRODUCT(mad24, 3, uint(x) * uint(y) + uint(z))

#define ML_SCALAR_BIT_FIELDS(T)                                             \
  constexpr auto absdiff(T x, T y) { return __ml::distance_between(x, y); } \
  constexpr T extract_bits(T x, uint offset, uint bits) {                   \
    return __ml::extracted(x, offset, bits);                                \
  }                                                                         \
  constexpr T insert_bits(T x, T y, uint offset, uint bits) {               \
    return __ml::inserted(x, y, offset, bits);                              \
  }

#define ML_AT_EXTRACT(i) x[i], offset, bits
#define ML_AT_INSERT(i) x[i], y[i], offset, bits
#define ML_VECTOR_BIT_FIELDS(T, N)                                     \
  constexpr auto absdiff(T##N x, T##N y) {                             \
    return __ml::unsigned_like_t<T##N>{ML_MAP_##N(absdiff, 2)};        \
  }                                                                    \
  constexpr T##N extract_bits(T##N x, uint offset, uint bits) {        \
    return T##N{ML_MAP_##N(extract_bits, EXTRACT)};                    \
  }                                                                    \
  constexpr T##N insert_bits(T##N x, T##N y, uint offset, uint bits) { \
    return T##N{ML_MAP_##N(insert_bits, INSERT)};                      \
  }

#define ML_BIT_FIELDS(T, ...) \
  ML_SCALAR_BIT_FIELDS(T) ML_FOR_EACH_WIDTH(ML_VECTOR_BIT_FIELDS, T)

ML_SCALAR_BIT_FIELDS(int8_t)
ML_FOR_EACH_INTEGER(ML_BIT_FIELDS)

template <class T, class V = __ml::other_operand_t<__ml::integers, T>>
constexpr auto absdiff(T x, __ml::bare_t<T> y) {
  return __ml::map<__ml::unsigned_like_t<V>>(
      [](auto p, auto q) { return absdiff(p, q); }, x, y);
}
template <class T, class V = __ml::other_operand_t<__ml::integers, T>>
constexpr V extract_bits(T x, uint offset, uint bits) {
  return __ml::map<V>([=](auto p) { return extract_bits(p, offset, bits); }, x);
}
template <class T, class V = __ml::other_operand_t<__ml::integers, T>>
constexpr V insert_bits(T x, __ml::bare_t<T> y, uint offset, uint bits) {
  return __ml::map<V>(
      [=](auto p, auto q) { return insert_bits(p, q, offset, bits); }, x, y);
}

}  // namespace metal
