// Follows 32-bit results that wrapped, to see whether they reach an address.
// The checker rewrites the user's `a * b` as `a * Times() * b`, and likewise
// `+`; `p[i]` as `p[subscript(i)]`; and `a += b` as `a += addend(b)`.
#pragma once

namespace __rt {

template <class T>
struct Plain {
  using type = T;
};
template <class T>
struct Plain<T&> : Plain<T> {};
template <class T>
struct Plain<T&&> : Plain<T> {};

// A scalar goes by value, since a reference cannot bind a bit-field.
template <class T>
concept Object =
    __is_class(typename Plain<T>::type) || __is_union(typename Plain<T>::type);
template <class T>
concept Scalar = !Object<T>;
template <class T>
concept Integral = Scalar<T> && requires(T value) { value % 2; };
template <class T>
concept Pointer = Scalar<T> && requires(T value) { *value; };
template <class T>
concept Word = Integral<T> && sizeof(T) == 4 && (T(-1) > T(0));

// Read in assembly, which the sanitizer does not see.
ML_FORCED inline bool has_wrapped() {
  u32 flag = 1;
#if defined(__x86_64__)
  asm volatile("movl %1, %0" : "=r"(flag) : "m"(__metalloid_hooks.has_wrapped));
#elif defined(__aarch64__)
  asm volatile("ldr %w0, %1" : "=r"(flag) : "m"(__metalloid_hooks.has_wrapped));
#endif
  return __builtin_expect(flag != 0, false);
}

ML_HOOK inline void derive(u64 a, u64 b, u64 result) {
  __metalloid_hooks.derive(a, b, result);
}

template <class T>
ML_FORCED constexpr void note_offset(T value) {
  if constexpr (Integral<T> && sizeof(T) >= 4) {
    if (!__builtin_is_constant_evaluated() && has_wrapped()) {
      report(Event::offset, u64(value), 0, "");
    }
  }
}

template <class T>
ML_FORCED constexpr void note_shift(T value, unsigned count) {
  if constexpr (sizeof(T) == 4) {
    if (!__builtin_is_constant_evaluated() && u64(u32(value)) << count >> 32) {
      report(Event::wrap, u32(value), count, "<<");
    }
  }
}

template <bool is_product, class A, class B, class R>
ML_FORCED constexpr void note_result(A a, B b, R result) {
  if constexpr (Pointer<R>) {
    note_offset(a);
    note_offset(b);
  } else if constexpr (Integral<R>) {
    if (__builtin_is_constant_evaluated()) {
      return;
    }
    if (has_wrapped()) {
      derive(u64(a), u64(b), u64(result));
    }
    if constexpr (Word<R>) {
      if (is_product ? u64(u32(a)) * u32(b) >> 32 != 0 : result < u32(a)) {
        report(Event::wrap, u32(a), u32(b), is_product ? "*" : "+");
      }
    }
  }
}

#define ML_FOLLOWED_OPERATOR(Tag, op, is_product)                    \
  struct Tag {};                                                     \
  template <class A>                                                 \
  struct Before##Tag {                                               \
    A a;                                                             \
  };                                                                 \
  template <Scalar A>                                                \
  ML_FORCED constexpr Before##Tag<A> operator op(A a, Tag) {         \
    return {a};                                                      \
  }                                                                  \
  template <Object A>                                                \
  ML_FORCED constexpr Before##Tag<A&&> operator op(A&& a, Tag) {     \
    return {static_cast<A&&>(a)};                                    \
  }                                                                  \
  template <class A, Scalar B>                                       \
  ML_FORCED constexpr auto operator op(Before##Tag<A> left, B b) {   \
    if constexpr (Scalar<A>) {                                       \
      const auto result = left.a op b;                               \
      note_result<is_product>(left.a, b, result);                    \
      return result;                                                 \
    } else {                                                         \
      return static_cast<A>(left.a) op b;                            \
    }                                                                \
  }                                                                  \
  template <class A, Object B>                                       \
  ML_FORCED constexpr auto operator op(Before##Tag<A> left, B&& b) { \
    return static_cast<A>(left.a) op static_cast<B&&>(b);            \
  }

ML_FOLLOWED_OPERATOR(Times, *, true)
ML_FOLLOWED_OPERATOR(Plus, +, false)

template <Scalar T>
ML_FORCED constexpr T subscript(T index) {
  note_offset(index);
  return index;
}
template <Object T>
ML_FORCED constexpr T&& subscript(T&& index) {
  return static_cast<T&&>(index);
}

template <class B>
struct Addend {
  // Keeps the library's own compound assignments from taking it.
  using __wrapped = void;
  B b;
};

template <Scalar B>
ML_FORCED constexpr auto addend(B b) {
  if constexpr (Integral<B> && sizeof(B) >= 4) {
    return Addend<B>{b};
  } else {
    return b;
  }
}
template <Object B>
ML_FORCED constexpr B&& addend(B&& b) {
  return static_cast<B&&>(b);
}

template <class A, class B>
ML_FORCED constexpr void operator+=(A&& a, Addend<B> right) {
  if constexpr (Scalar<A>) {
    const auto before = a;
    const auto result = before + right.b;
    note_result<false>(before, right.b, result);
    a = result;
  } else {
    static_cast<A&&>(a) += right.b;
  }
}

}  // namespace __rt
