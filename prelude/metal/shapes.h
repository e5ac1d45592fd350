// The library's own view of types.

/// A method serves objects of one address space, so a class has one for each.
#define ML_FOR_WRITABLE_SPACES(F) F() F(device) F(threadgroup)
#define ML_FOR_ALL_SPACES(F) ML_FOR_WRITABLE_SPACES(F) F(constant)

namespace __ml {

using metal::vec;

template <class T, class... Choices>
constexpr constant bool one_of = (__is_same(T, Choices) || ...);

template <bool Condition, class A, class B>
struct choice {
  using type = A;
};
template <class A, class B>
struct choice<false, A, B> {
  using type = B;
};
template <bool Condition, class A, class B>
using choose_t = typename choice<Condition, A, B>::type;

template <bool Condition, class T>
struct only_if {};
template <class T>
struct only_if<true, T> {
  using type = T;
};
template <bool Condition, class T = int>
using if_t = typename only_if<Condition, T>::type;

template <class T>
struct bare {
  using type = __typeof_unqual__(__remove_reference_t(T));
};
/// T without a reference, const, volatile or address space.
template <class T>
using bare_t = typename bare<T>::type;

/// An expression of type T, for unevaluated operands.
template <class T>
T instance();

template <class T, T... I>
struct sequence {};
template <int N>
using indices_t = __make_integer_seq<sequence, int, N>;

/// Anything but a vector counts as one element of its own type.
template <class T>
struct shape {
  using element = T;
  using unpacked = T;
  static constexpr int width = 1;
  static constexpr bool is_vector = false, is_packed = false;
};
template <class T, int N>
struct shape<vec<T, N>> {
  using element = T;
  using unpacked = vec<T, N>;
  static constexpr int width = N;
  static constexpr bool is_vector = true, is_packed = false;
};
template <class T, int N>
struct shape<__msl_packed<T, N>> : shape<vec<T, N>> {
  static constexpr bool is_packed = true;
};
template <class T>
using element_t = typename shape<T>::element;
template <class T>
using unpacked_t = typename shape<T>::unpacked;

template <class T, class Element, bool = shape<T>::is_vector>
struct reshaped {
  using type = Element;
};
template <class T, class Element>
struct reshaped<T, Element, true> {
  using type = vec<Element, shape<T>::width>;
};
/// A scalar or vector like T, of another element.
template <class T, class Element>
using with_element_t = typename reshaped<T, Element>::type;

template <int Bytes>
using unsigned_of_size =
    choose_t<Bytes == 1, uchar,
             choose_t<Bytes == 2, ushort, choose_t<Bytes == 4, uint, ulong>>>;

template <class T>
constexpr constant T highest =
    T(unsigned_of_size<sizeof(T)>(-1) >> int(__is_signed(T)));
template <class T>
constexpr constant T lowest = __is_signed(T) ? T(~highest<T>) : T(0);

}  // namespace __ml
