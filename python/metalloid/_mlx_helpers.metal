// The names that MLX gives to the body and header of a custom kernel, for when
// MLX and its own headers are not installed. It has no name that MLX lacks.
#include <metal_logging>
#include <metal_stdlib>
using namespace metal;

typedef half float16_t;
typedef bfloat bfloat16_t;

#define MLX_MTL_PRAGMA_UNROLL _Pragma("clang loop unroll(full)")
#define MTL_CONST constant
#define instantiate_kernel(host, function, ...)                           \
  template [[host_name(host)]] [[kernel]] decltype(function<__VA_ARGS__>) \
      function<__VA_ARGS__>;

static constant constexpr int MAX_REDUCE_SPECIALIZED_DIMS = 4,
                              REDUCE_N_READS = 4, REDUCE_N_WRITES = 4,
                              SOFTMAX_N_READS = 4, RMS_N_READS = 4,
                              CROSS_ENTROPY_N_READS = 4,
                              RMS_LOOPED_LIMIT = 4096;

namespace mlx {
using metal::os_log;
}

inline uint16_t bfloat16_to_uint16(bfloat16_t x) {
  return as_type<uint16_t>(x);
}
inline bfloat16_t uint16_to_bfloat16(uint16_t x) {
  return as_type<bfloat16_t>(x);
}

// Math on a bfloat is done in float, and rounded once.
#define ML_BFLOAT_1(name) \
  inline bfloat name(bfloat x) { return bfloat(name(float(x))); }
#define ML_BFLOAT_2(name)                    \
  inline bfloat name(bfloat x, bfloat y) {   \
    return bfloat(name(float(x), float(y))); \
  }
#define ML_BFLOAT_3(name)                              \
  inline bfloat name(bfloat x, bfloat y, bfloat z) {   \
    return bfloat(name(float(x), float(y), float(z))); \
  }

// clang-format off
#define ML_BFLOAT_MATH                                                        \
  ML_BFLOAT_1(abs) ML_BFLOAT_1(fabs) ML_BFLOAT_1(ceil) ML_BFLOAT_1(floor)     \
  ML_BFLOAT_1(rint) ML_BFLOAT_1(round) ML_BFLOAT_1(trunc) ML_BFLOAT_1(fract)  \
  ML_BFLOAT_1(sqrt) ML_BFLOAT_1(rsqrt) ML_BFLOAT_1(exp) ML_BFLOAT_1(exp2)     \
  ML_BFLOAT_1(exp10) ML_BFLOAT_1(log) ML_BFLOAT_1(log2) ML_BFLOAT_1(log10)    \
  ML_BFLOAT_1(sin) ML_BFLOAT_1(cos) ML_BFLOAT_1(tan) ML_BFLOAT_1(sinpi)       \
  ML_BFLOAT_1(cospi) ML_BFLOAT_1(tanpi) ML_BFLOAT_1(asin) ML_BFLOAT_1(acos)   \
  ML_BFLOAT_1(atan) ML_BFLOAT_1(sinh) ML_BFLOAT_1(cosh) ML_BFLOAT_1(tanh)     \
  ML_BFLOAT_1(asinh) ML_BFLOAT_1(acosh) ML_BFLOAT_1(atanh)                    \
  ML_BFLOAT_2(atan2) ML_BFLOAT_2(divide) ML_BFLOAT_2(fdim) ML_BFLOAT_2(fmod)  \
  ML_BFLOAT_2(pow) ML_BFLOAT_2(powr) ML_BFLOAT_2(max) ML_BFLOAT_2(min)        \
  ML_BFLOAT_2(fmax) ML_BFLOAT_2(fmin) ML_BFLOAT_2(nextafter) ML_BFLOAT_3(fma) \
  ML_BFLOAT_3(max3) ML_BFLOAT_3(min3) ML_BFLOAT_3(median3)                    \
  ML_BFLOAT_3(fmax3) ML_BFLOAT_3(fmin3) ML_BFLOAT_3(fmedian3)                 \
  inline bfloat ldexp(bfloat x, int k) { return bfloat(ldexp(float(x), k)); } \
  inline bfloat frexp(bfloat x, thread int& k) { return bfloat(frexp(float(x), k)); }

namespace metal {
ML_BFLOAT_MATH
namespace fast { ML_BFLOAT_MATH }
namespace precise { ML_BFLOAT_MATH }

ML_BFLOAT_1(simd_sum) ML_BFLOAT_1(simd_product) ML_BFLOAT_1(simd_max)
ML_BFLOAT_1(simd_min)
ML_BFLOAT_1(simd_prefix_inclusive_sum) ML_BFLOAT_1(simd_prefix_exclusive_sum)
ML_BFLOAT_1(simd_prefix_inclusive_product)
ML_BFLOAT_1(simd_prefix_exclusive_product)
}  // namespace metal
// clang-format on

template <typename T>
struct complex_t;

template <typename T>
static constexpr constant bool is_complex_v = false;
template <typename T>
static constexpr constant bool is_complex_v<complex_t<T>> = true;

// A bfloat converts as a float does, though only by a cast.
template <typename From, typename To>
static constexpr constant bool is_lane_convertible_v =
    is_convertible_v<conditional_t<is_same_v<From, bfloat>, float, From>,
                     conditional_t<is_same_v<To, bfloat>, float, To>>;

#define ML_IF_REAL(U, From, To) \
  enable_if_t<!is_complex_v<U> && is_lane_convertible_v<From, To>, int> = 0

template <typename T>
struct complex_t {
  using value_type = T;

  T real;
  T imag;

  constexpr complex_t() : real(0), imag(0) {}
  constexpr complex_t(T re, T im) : real(re), imag(im) {}
  constexpr complex_t(vec<T, 2> pair) : real(pair.x), imag(pair.y) {}

  template <typename U, ML_IF_REAL(U, U, T)>
  constexpr complex_t(U x) : real(T(x)), imag(0) {}

  template <typename U>
  constexpr complex_t(complex_t<U> z) : real(T(z.real)), imag(T(z.imag)) {}

  // A conversion to a real type drops the imaginary part.
#define ML_CONVERSIONS(space)                                                  \
  constexpr operator vec<T, 2>() const space { return vec<T, 2>(real, imag); } \
  template <typename U, ML_IF_REAL(U, T, U)>                                   \
  constexpr operator U() const space {                                         \
    return U(real);                                                            \
  }
  ML_CONVERSIONS(thread)
  ML_CONVERSIONS(threadgroup)
  ML_CONVERSIONS(device)
  ML_CONVERSIONS(constant)
};
typedef complex_t<half> complex32_t;
typedef complex_t<float> complex64_t;

template <typename T>
constexpr complex_t<T> operator-(complex_t<T> z) {
  return {-z.real, -z.imag};
}

// Smith's way: no square is formed, which could overflow.
template <typename T>
constexpr complex_t<T> operator/(complex_t<T> p, complex_t<T> q) {
  const float2 top(float(p.real), float(p.imag));
  const float2 bottom(float(q.real), float(q.imag));
  const bool is_steep = !(abs(bottom.x) >= abs(bottom.y));
  // Both are turned by a right angle, so that the divisor lies flat.
  const float2 n = is_steep ? float2(top.y, -top.x) : top;
  const float2 d = is_steep ? float2(bottom.y, -bottom.x) : bottom;
  const float slope = d.y / d.x;
  const float scale = d.x + d.y * slope;
  return {T((n.x + n.y * slope) / scale), T((n.y - n.x * slope) / scale)};
}

// Each part's remainder has the sign of that part of the divisor.
template <typename T>
constexpr complex_t<T> operator%(complex_t<T> p, complex_t<T> q) {
  const float2 divisor(float(q.real), float(q.imag));
  const float2 rest = fmod(float2(float(p.real), float(p.imag)), divisor);
  const float2 floored =
      select(rest, rest + divisor, rest != 0 && (rest < 0) != (divisor < 0));
  return {T(floored.x), T(floored.y)};
}

#define ML_OF_COMPLEX(Result, op, ...)                           \
  template <typename T>                                          \
  constexpr Result operator op(complex_t<T> p, complex_t<T> q) { \
    return __VA_ARGS__;                                          \
  }
#define ML_WITH_REAL(op, Left, Right, ...)               \
  template <typename T, typename U, ML_IF_REAL(U, U, T)> \
  constexpr complex_t<T> operator op(Left p, Right q) {  \
    return __VA_ARGS__;                                  \
  }
#define ML_ADD_TO(space)                                          \
  template <typename T>                                           \
  constexpr space complex_t<T>& operator+=(space complex_t<T>& p, \
                                           complex_t<T> q) {      \
    return p = p + q;                                             \
  }

// clang-format off
ML_OF_COMPLEX(complex_t<T>, +, {p.real + q.real, p.imag + q.imag})
ML_OF_COMPLEX(complex_t<T>, -, {p.real - q.real, p.imag - q.imag})
ML_OF_COMPLEX(complex_t<T>, *, {p.real * q.real - p.imag * q.imag,
                                p.real * q.imag + p.imag * q.real})
ML_OF_COMPLEX(bool, ==, p.real == q.real && p.imag == q.imag)
ML_OF_COMPLEX(bool, <, p.real == q.real ? p.imag < q.imag : p.real < q.real)
ML_OF_COMPLEX(bool, <=, p.real == q.real ? p.imag <= q.imag : p.real < q.real)
ML_OF_COMPLEX(bool, >, q < p)
ML_OF_COMPLEX(bool, >=, q <= p)
ML_WITH_REAL(+, complex_t<T>, U, {p.real + T(q), p.imag})
ML_WITH_REAL(+, U, complex_t<T>, {T(p) + q.real, q.imag})
ML_WITH_REAL(-, complex_t<T>, U, {p.real - T(q), p.imag})
ML_WITH_REAL(-, U, complex_t<T>, {T(p) - q.real, -q.imag})
ML_WITH_REAL(/, U, complex_t<T>, complex_t<T>(p) / q)
ML_ADD_TO(thread)
ML_ADD_TO(threadgroup)
ML_ADD_TO(device)
// clang-format on

template <typename To, typename From>
inline To cast_to(From value) {
  return To(value);
}
template <>
inline bool cast_to<bool, complex64_t>(complex64_t z) {
  return z.real != 0 || z.imag != 0;
}

// `min` and `max` are the identities of a reduction: infinite, if T can be.
template <typename T>
struct Limits {
  static constexpr constant T finite_max = numeric_limits<T>::max();
  static constexpr constant T finite_min = numeric_limits<T>::lowest();
  static constexpr constant T max = numeric_limits<T>::has_infinity
                                        ? numeric_limits<T>::infinity()
                                        : finite_max;
  static constexpr constant T min =
      numeric_limits<T>::has_infinity ? T(-max) : finite_min;
};

template <typename T>
struct Limits<complex_t<T>> {
  static constexpr constant complex_t<T> max = {Limits<T>::max, Limits<T>::max};
  static constexpr constant complex_t<T> min = {Limits<T>::min, Limits<T>::min};
};

template <typename T>
struct WorkPerThread {
  static constexpr constant int n = 8 / sizeof(T);
};

template <bool condition, typename T, typename U>
struct ConditionalType {
  using type = conditional_t<condition, T, U>;
};

template <typename T, typename U>
inline T ceildiv(T count, U step) {
  return (count + step - 1) / step;
}

// From an element's row-major number to its offset in a strided array.
template <typename Index = int64_t>
inline Index elem_to_loc(Index number, constant const int* shape,
                         constant const int64_t* strides, int ndim) {
  Index offset = 0;
  while (ndim-- > 0 && number > 0) {
    offset += number % shape[ndim] * Index(strides[ndim]);
    number /= shape[ndim];
  }
  return offset;
}

template <typename Index = int64_t>
inline Index elem_to_loc_1(uint x, constant const int64_t& stride) {
  return Index(x) * Index(stride);
}

template <typename Index = int64_t>
inline Index elem_to_loc_2(uint2 at, constant const int64_t* strides) {
  return Index(at.y) * Index(strides[0]) + Index(at.x) * Index(strides[1]);
}

template <typename Index = int64_t>
inline Index elem_to_loc_3(uint3 at, constant const int64_t* strides) {
  return Index(at.z) * Index(strides[0]) +
         elem_to_loc_2<Index>(uint2(at.x, at.y), strides + 1);
}

// x and y are the last two axes, and z numbers all the others.
template <typename Index = int64_t>
inline Index elem_to_loc(uint3 at, constant const int* shape,
                         constant const int64_t* strides, int ndim) {
  return elem_to_loc<Index>(Index(at.z), shape, strides, ndim - 2) +
         elem_to_loc_2<Index>(uint2(at.x, at.y), strides + (ndim - 2));
}

template <typename Index = int64_t>
inline vec<Index, 2> elem_to_loc_2_nd(uint3 at, constant const int* shape,
                                      constant const int64_t* first,
                                      constant const int64_t* second,
                                      int ndim) {
  return vec<Index, 2>(elem_to_loc<Index>(at, shape, first, ndim),
                       elem_to_loc<Index>(at, shape, second, ndim));
}

template <typename Index = int64_t>
inline vec<Index, 3> elem_to_loc_3_nd(uint3 at, constant const int* shape,
                                      constant const int64_t* first,
                                      constant const int64_t* second,
                                      constant const int64_t* third, int ndim) {
  return vec<Index, 3>(elem_to_loc<Index>(at, shape, first, ndim),
                       elem_to_loc<Index>(at, shape, second, ndim),
                       elem_to_loc<Index>(at, shape, third, ndim));
}

// Walks through a strided array in row-major order.
template <int most_axes, typename Index = size_t, bool is_general = true>
struct LoopedElemToLoc {
  int ndim;
  int64_t number = 0;
  Index offset = 0;

  LoopedElemToLoc(int axes) : ndim(is_general ? axes : 1) {}

  void next(int steps, constant const int* shape,
            constant const int64_t* strides) {
    number += steps;
    offset = Index(ndim == 1 ? number * strides[0]
                             : elem_to_loc(number, shape, strides, ndim));
  }
  void next(constant const int* shape, constant const int64_t* strides) {
    next(1, shape, strides);
  }
  Index location() const { return offset; }
};

// Near 0, the series 2 atanh(x / (2 + x)) keeps the digits that 1 + x loses.
inline float log1p(float x) {
  if (!(metal::abs(x) < 0.25f)) {
    return metal::precise::log(1.0f + x);
  }
  const float s = x / (2.0f + x);
  const float t = s * s;
  const float tail =
      2.0f / 3 + t * (2.0f / 5 + t * (2.0f / 7 + t * (2.0f / 9)));
  return x - s * (x - t * tail);
}
ML_BFLOAT_1(log1p)

inline float hypot(float x, float y) {
  if (metal::isinf(x) || metal::isinf(y)) {
    return INFINITY;
  }
  const float scale = metal::max(metal::abs(x), metal::abs(y));
  return scale == 0 ? metal::abs(x) + metal::abs(y)
                    : scale * metal::length(float2(x, y) / scale);
}

inline complex64_t log1p(complex64_t z) {
  const float growth = z.real * (z.real + 2.0f) + z.imag * z.imag;
  const float size = metal::abs(growth) < 0.5f
                         ? log1p(growth) / 2
                         : metal::log(hypot(z.real + 1.0f, z.imag));
  return {size, metal::atan2(z.imag, z.real + 1.0f)};
}

// Finds which `tile` of `rows_per_tile` rows this is, where each group's rows
// start at its offset and no tile spans two groups.
template <int rows_per_tile>
inline bool schedule_row_tile(const device int32_t* offsets, int group_count,
                              int row_count, int tile, uint /*lane*/,
                              thread int& row, thread int& group,
                              thread short& rows) {
  for (int each = 0; each < group_count; ++each) {
    const int end = each + 1 < group_count ? offsets[each + 1] : row_count;
    const int tiles = ceildiv(end - offsets[each], rows_per_tile);
    if (tile < tiles) {
      group = each;
      row = offsets[each] + tile * rows_per_tile;
      rows = short(min(rows_per_tile, end - row));
      return true;
    }
    tile -= tiles;
  }
  return false;
}

// Metal's shuffles take none of these types, so they travel as their bits.
#define ML_SHUFFLE_AS(name, T, Bits)                            \
  inline T name(T value, ushort lane) {                         \
    return as_type<T>(metal::name(as_type<Bits>(value), lane)); \
  }
#define ML_FILLING_SHUFFLE_AS(name, T, Bits)                              \
  inline T name(T value, T filler, ushort delta) {                        \
    return as_type<T>(                                                    \
        metal::name(as_type<Bits>(value), as_type<Bits>(filler), delta)); \
  }
#define ML_NARROW_FILLING_SHUFFLE(name)                                  \
  inline bfloat name(bfloat value, bfloat filler, ushort delta,          \
                     ushort width) {                                     \
    return as_type<bfloat>(metal::name(                                  \
        as_type<ushort>(value), as_type<ushort>(filler), delta, width)); \
  }

// clang-format off
#define ML_SHUFFLES_AS(T, Bits)             \
  ML_SHUFFLE_AS(simd_shuffle, T, Bits)      \
  ML_SHUFFLE_AS(simd_shuffle_up, T, Bits)   \
  ML_SHUFFLE_AS(simd_shuffle_down, T, Bits) \
  ML_FILLING_SHUFFLE_AS(simd_shuffle_and_fill_up, T, Bits)

namespace metal {
ML_SHUFFLES_AS(bfloat, ushort)
ML_SHUFFLE_AS(simd_broadcast, bfloat, ushort)
ML_SHUFFLE_AS(simd_shuffle_xor, bfloat, ushort)
ML_SHUFFLE_AS(simd_shuffle_rotate_up, bfloat, ushort)
ML_SHUFFLE_AS(simd_shuffle_rotate_down, bfloat, ushort)
ML_FILLING_SHUFFLE_AS(simd_shuffle_and_fill_down, bfloat, ushort)
ML_NARROW_FILLING_SHUFFLE(simd_shuffle_and_fill_up)
ML_NARROW_FILLING_SHUFFLE(simd_shuffle_and_fill_down)
}  // namespace metal
ML_SHUFFLES_AS(bool, uchar)
ML_SHUFFLES_AS(int64_t, uint2)
ML_SHUFFLES_AS(uint64_t, uint2)
ML_SHUFFLES_AS(complex64_t, float2)
// clang-format on

#undef ML_BFLOAT_1
#undef ML_BFLOAT_2
#undef ML_BFLOAT_3
#undef ML_BFLOAT_MATH
#undef ML_IF_REAL
#undef ML_CONVERSIONS
#undef ML_OF_COMPLEX
#undef ML_WITH_REAL
#undef ML_ADD_TO
#undef ML_SHUFFLE_AS
#undef ML_FILLING_SHUFFLE_AS
#undef ML_NARROW_FILLING_SHUFFLE
#undef ML_SHUFFLES_AS
