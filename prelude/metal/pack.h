// <metal_pack>. The first component has the lowest bits.

namespace __ml {

template <bool Signed, int Bits>
constexpr uint pack_field(float x) {
  const float unit =
      metal::clamp(x == x ? x : 0.0f, Signed ? -1.0f : 0.0f, 1.0f);
  const int level = int(metal::rint(unit * ((1 << (Bits - Signed)) - 1)));
  return level & ((1 << Bits) - 1);
}

/// The word whose fields, of the given widths, hold the components of x.
template <bool Signed, int... Bits, class V>
constexpr uint pack_fields(V x) {
  uint word = 0;
  int index = 0, offset = 0;
  ((word |= pack_field<Signed, Bits>(x[index++]) << offset, offset += Bits),
   ...);
  return word;
}

template <bool Signed, int Bits>
constexpr float take_field(uint& word) {
  const auto level = extracted(choose_t<Signed, int, uint>(word), 0, Bits);
  word >>= Bits;
  return metal::max(level / float((1 << (Bits - Signed)) - 1), -1.0f);
}

template <bool Signed, int... Bits>
constexpr auto unpack_fields(uint word) {
  return vec<float, sizeof...(Bits)>{take_field<Signed, Bits>(word)...};
}

constexpr float to_srgb(float linear) {
  const float c = metal::saturate(linear);
  return c < 0.0031308f ? 12.92f * c
                        : 1.055f * metal::pow(c, 1 / 2.4f) - 0.055f;
}

constexpr float from_srgb(float c) {
  return c <= 0.04045f ? c / 12.92f : metal::pow((c + 0.055f) / 1.055f, 2.4f);
}

/// Alpha is linear in either encoding.
constexpr float4 to_srgb(float4 c) {
  return float4{to_srgb(c[0]), to_srgb(c[1]), to_srgb(c[2]), c[3]};
}
constexpr float4 from_srgb(float4 c) {
  return float4{from_srgb(c[0]), from_srgb(c[1]), from_srgb(c[2]), c[3]};
}

}  // namespace __ml

#define ML_PACKING_OF(T, format, Word, N, ...)           \
  constexpr Word pack_##T##_to_##format(T##N x) {        \
    return Word(__ml::pack_fields<__VA_ARGS__>(x));      \
  }                                                      \
  constexpr T##N unpack_##format##_to_##T(Word word) {   \
    return T##N(__ml::unpack_fields<__VA_ARGS__>(word)); \
  }

#define ML_PACKING(...)             \
  ML_PACKING_OF(float, __VA_ARGS__) \
  ML_PACKING_OF(half, __VA_ARGS__)

#define ML_SRGB_PACKING(T)                                        \
  constexpr uint pack_##T##_to_srgb_unorm4x8(T##4 x) {            \
    return pack_float_to_unorm4x8(__ml::to_srgb(float4(x)));      \
  }                                                               \
  constexpr T##4 unpack_unorm4x8_srgb_to_##T(uint word) {         \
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
