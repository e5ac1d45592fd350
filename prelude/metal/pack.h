// <metal_pack>. The first component has the lowest bits.

namespace __ml {

/// The word whose fields, of the given widths, hold the components of x.
template <bool Signed, int... Bits, class V>
ML_CONSTEXPR unsigned pack_fields(V x) {
  constexpr int widths[] = {Bits...};
  unsigned word = 0;
  for (int i = sizeof...(Bits) - 1; i >= 0; --i) {
    const float value = x[i] == x[i] ? float(x[i]) : 0.0f;
    const float unit = float_min(float_max(value, Signed ? -1.0f : 0.0f), 1.0f);
    const int level = int(float_rint(unit * ((1 << (widths[i] - Signed)) - 1)));
    word = word << widths[i] | (level & ((1 << widths[i]) - 1));
  }
  return word;
}

template <bool Signed, int... Bits>
ML_CONSTEXPR auto unpack_fields(unsigned word) {
  constexpr int widths[] = {Bits...};
  vector_t<float, sizeof...(Bits)> result{};
  for (int i = 0; i < int(sizeof...(Bits)); ++i) {
    const int level =
        extracted(choose_t<Signed, int, unsigned>(word), 0, widths[i]);
    result[i] =
        float_max(level / float((1 << (widths[i] - Signed)) - 1), -1.0f);
    word >>= widths[i];
  }
  return result;
}

ML_CONSTEXPR float4 to_srgb(float4 color) {
  for (int i = 0; i < 3; ++i) {
    const float c = float_saturate(color[i]);
    color[i] =
        c < 0.0031308f ? 12.92f * c : 1.055f * float_pow(c, 1 / 2.4f) - 0.055f;
  }
  return color;
}

ML_CONSTEXPR float4 from_srgb(float4 color) {
  for (int i = 0; i < 3; ++i) {
    const float c = color[i];
    color[i] =
        c <= 0.04045f ? c / 12.92f : float_pow((c + 0.055f) / 1.055f, 2.4f);
  }
  return color;
}

}  // namespace __ml

#define ML_PACKING_OF(T, format, Word, N, ...)            \
  ML_CONSTEXPR Word pack_##T##_to_##format(T##N x) {      \
    return Word(__ml::pack_fields<__VA_ARGS__>(x));       \
  }                                                       \
  ML_CONSTEXPR T##N unpack_##format##_to_##T(Word word) { \
    return T##N(__ml::unpack_fields<__VA_ARGS__>(word));  \
  }

#define ML_PACKING(...)             \
  ML_PACKING_OF(float, __VA_ARGS__) \
  ML_PACKING_OF(half, __VA_ARGS__)

#define ML_SRGB_PACKING(T)                                        \
  ML_CONSTEXPR uint pack_##T##_to_srgb_unorm4x8(T##4 x) {         \
    return pack_float_to_unorm4x8(__ml::to_srgb(float4(x)));      \
  }                                                               \
  ML_CONSTEXPR T##4 unpack_unorm4x8_srgb_to_##T(uint word) {      \
    return T##4(__ml::from_srgb(unpack_unorm4x8_to_float(word))); \
  }

namespace metal {

ML_PACKING(unorm4x8, uint, 4, false, 8, 8, 8, 8)
ML_PACKING(snorm4x8, uint, 4, true, 8, 8, 8, 8)
ML_PACKING(unorm2x16, uint, 2, false, 16, 16)
ML_PACKING(snorm2x16, uint, 2, true, 16, 16)
ML_PACKING(unorm10a2, uint, 4, false, 10, 10, 10, 2)
ML_PACKING(snorm10a2, uint, 4, true, 10, 10, 10, 2)
ML_PACKING(unorm565, ushort, 3, false, 5, 6, 5)
ML_SRGB_PACKING(float)
ML_SRGB_PACKING(half)

}  // namespace metal
