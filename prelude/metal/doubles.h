// `double` is our extension. These are the functions that keep its precision.
// Any other refuses it, where it would otherwise be computed as a float.

namespace __ml {

template <class D>
struct double_math {
  constexpr D fabs(D x) const { return __builtin_fabs(x); }
  constexpr D fmin(D x, D y) const { return __builtin_fmin(x, y); }
  constexpr D fmax(D x, D y) const { return __builtin_fmax(x, y); }
  constexpr D fmin3(D x, D y, D z) const { return fmin(fmin(x, y), z); }
  constexpr D fmax3(D x, D y, D z) const { return fmax(fmax(x, y), z); }
  constexpr D fdim(D x, D y) const { return x <= y ? 0 : x - y; }
  constexpr D copysign(D x, D y) const { return __builtin_copysign(x, y); }
  constexpr D floor(D x) const { return __builtin_elementwise_floor(x); }
  constexpr D ceil(D x) const { return __builtin_elementwise_ceil(x); }
  constexpr D trunc(D x) const { return __builtin_elementwise_trunc(x); }
  constexpr D rint(D x) const { return __builtin_elementwise_roundeven(x); }
  constexpr D round(D x) const { return __builtin_elementwise_round(x); }
  constexpr D sqrt(D x) const { return __builtin_elementwise_sqrt(x); }
  constexpr D rsqrt(D x) const { return 1 / sqrt(x); }
  constexpr D divide(D x, D y) const { return x / y; }
  constexpr D fma(D x, D y, D z) const {
    return __builtin_elementwise_fma(x, y, z);
  }
  constexpr D saturate(D x) const { return fmin(fmax(x, 0), 1); }
  constexpr D mix(D x, D y, D z) const { return x + (y - x) * z; }
  constexpr D sign(D x) const {
    return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0;
  }
  constexpr D step(D x, D y) const { return y < x ? 0 : 1; }

  constexpr bool isnan(D x) const { return x != x; }
  constexpr bool isinf(D x) const { return fabs(x) == __builtin_inf(); }
  constexpr bool isfinite(D x) const { return fabs(x) < __builtin_inf(); }
  constexpr bool isnormal(D x) const { return __builtin_isnormal(x); }
  constexpr bool signbit(D x) const { return __builtin_bit_cast(long, x) < 0; }
  constexpr bool isordered(D x, D y) const { return x == x && y == y; }
  constexpr bool isunordered(D x, D y) const { return x != x || y != y; }
};

template <class T>
constexpr void refuse_doubles() {
  static_assert(!one_of<element_t<T>, double>,
                "this function has no form for double, and a float would lose "
                "its precision. Cast the arguments to float if that will do");
}

/// `call` names a member of its first argument, which may not be there.
template <class Call, class... A>
constexpr auto in_double(int, Call call, A... each)
    -> decltype(call(double_math<double>(), each...)) {
  return call(double_math<double>(), each...);
}
template <class Call, class First, class... Rest>
constexpr First in_double(long, Call, First first, Rest...) {
  refuse_doubles<First>();
  return first;
}

}  // namespace __ml
