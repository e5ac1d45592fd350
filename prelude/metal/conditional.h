// The type of `c ? a : b`, where C++ would find none for our classes.

namespace __ml {

template <class A, class B, class X = bare_t<A>, class Y = bare_t<B>>
struct arm {
  using type = A;
};
template <class X, class Y>
concept MixedNarrow =
    differs<X, Y> && Number<X> && Number<Y> && (Narrow<X> || Narrow<Y>);
template <class A, class B, class X, class Y>
  requires MixedNarrow<X, Y>
struct arm<A, B, X, Y> {
  using type = mixed_t<X, Y>;
};
template <class A, class B, Integer X, class Y>
struct arm<A, B, X, Y*> {
  using type = Y*;
};
template <class A, class B, Integer X, class Y, unsigned long N>
struct arm<A, B, X, Y[N]> {
  using type = decltype(+instance<B>());
};
template <class X, class Y>
concept MixedPacking = Packed<X> && same<typename X::__vector, Y>;
template <class A, class B, class X, class Y>
  requires MixedPacking<X, Y>
struct arm<A, B, X, Y> {
  using type = Y;
};

template <class A, class B>
using arm_t = typename arm<A, B>::type;
template <class A, class B>
using common_t =
    decltype(true ? instance<arm_t<A, B>>() : instance<arm_t<B, A>>());

}  // namespace __ml
