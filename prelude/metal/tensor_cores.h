// Products of 8x8 matrices on NVIDIA's tensor cores. Lane 4 g + t of the
// hardware holds columns 2 t and 2 t + 1 of row g (../cuda/lanes.h), which is
// how `mma` takes its left operand and its sums. The right one goes transposed.
// Every lane must be active.

namespace __ml {

constexpr bool uses_tensor_cores() {
  return ::__rt::has_matrix_lanes && __raw::architecture >= 800;
}

/// Other GPUs have the instruction too, at a small part of the speed.
constexpr bool uses_double_tensor_cores() {
  return uses_tensor_cores() &&
         (__raw::architecture == 800 || __raw::architecture == 900 ||
          __raw::architecture == 1000);
}

/// Of a matrix of 16-bit elements, two to a word.
ML_INLINE unsigned transposed_words(unsigned pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;"
               : "=r"(pair)
               : "r"(pair));
  return pair;
}

/// `tile` itself, with a note of where it was just loaded from. The back end
/// may have `ldmatrix` load its transpose from there (cuda/fusion.h).
template <Narrow T>
ML_INLINE vector_t<T, 2> noted_tile(vector_t<T, 2> tile, const T* corner,
                                    unsigned long elements_per_row) {
  const unsigned row =
      ::__cvta_generic_to_shared(corner + ::threadIdx.x % 8 * elements_per_row);
  unsigned pair = __builtin_bit_cast(unsigned, tile);
  asm volatile("lop3.b32 %0, %1, %2, %3, 0xF0;"
               : "=r"(pair)
               : "r"(pair), "r"(row), "r"(::__isShared(corner))
               : "memory");
  return __builtin_bit_cast(vector_t<T, 2>, pair);
}

template <Narrow T>
ML_INLINE vector_t<T, 2> transposed_tile(vector_t<T, 2> tile) {
  return __builtin_bit_cast(
      vector_t<T, 2>, transposed_words(__builtin_bit_cast(unsigned, tile)));
}

ML_INLINE float2 transposed_tile(float2 tile) {
  const unsigned x = bits_of(tile.x);
  const unsigned y = bits_of(tile.y);
  const unsigned low = transposed_words((x & 0xffff) | y << 16);
  const unsigned high = transposed_words(x >> 16 | (y & 0xffff0000));
  return float2(float_with_bits((low & 0xffff) | high << 16),
                float_with_bits(low >> 16 | (high & 0xffff0000)));
}

// The instruction has 16 rows. The last 8 affect only themselves, and leaving
// their registers unset spares the moves that zeros would cost. The back end
// knows this form by its names, and joins such products (cuda/fusion.h).
#define ML_NARROW_MMA(type)                                       \
  asm volatile(                                                   \
      "{ .reg .b32 ml_a; .reg .f32 ml_c0, ml_c1, ml_d0, ml_d1;\n" \
      "mma.sync.aligned.m16n8k8.row.col.f32." type "." type       \
      ".f32 {%0, %1, ml_d0, ml_d1}, {%2, ml_a}, {%3}, "           \
      "{%0, %1, ml_c0, ml_c1}; }"                                 \
      : "+f"(x), "+f"(y)                                          \
      : "r"(left), "r"(right))

template <Narrow T>
ML_INLINE float2 narrow_tensor_product(vector_t<T, 2> a, vector_t<T, 2> b,
                                       float2 c) {
  const unsigned left = __builtin_bit_cast(unsigned, a);
  const unsigned right = transposed_words(__builtin_bit_cast(unsigned, b));
  float x = c.x;
  float y = c.y;
  if constexpr (Native<T>) {
    ML_NARROW_MMA("f16");
  } else {
    ML_NARROW_MMA("bf16");
  }
  return float2(x, y);
}

/// TF32 would drop 13 bits of each float, so this works in double. Each
/// instruction takes one term from each of a row's four lanes.
ML_INLINE float2 float_tensor_product(float2 a, float2 b, float2 c) {
  double x = 0;
  double y = 0;
  const auto add_terms = [&](double left, double right) {
    asm volatile(
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
        "{%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(x), "+d"(y)
        : "d"(left), "d"(right));
  };
  b = transposed_tile(b);
  add_terms(a.x, b.x);
  add_terms(a.y, b.y);
  return c + float2(float(x), float(y));
}

}  // namespace __ml
