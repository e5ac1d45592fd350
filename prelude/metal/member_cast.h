// `*(T*)object.member`, where the object may be less aligned than a T.

namespace __ml {

template <class T>
struct at_any_address {
  T value __attribute__((packed));
};

template <class T>
struct at_own_address {
  T& value;
  ML_CONSTEXPR const at_own_address* operator->() const { return this; }
};

template <class Pointer>
struct cast_target;
template <class T>
struct cast_target<T*> {
  using type = T;
};

template <class Member>
struct array_test {
  static constexpr bool holds = false;
};
template <class T, unsigned long N>
struct array_test<T (&)[N]> {
  static constexpr bool holds = true;
};

template <class T, class Owner, class Member>
concept MayBeMisaligned =
    Number<bare_t<T>> && !__is_class(T) && array_test<Member>::holds &&
    (alignof(bare_t<Owner>) < alignof(T));

template <class Pointer, class Owner, class Member>
ML_CONSTEXPR auto member_cast(Member&& member) {
  using T = typename cast_target<Pointer>::type;
  if constexpr (MayBeMisaligned<T, Owner, Member>) {
    return (at_any_address<T>*)member;
  } else {
    return at_own_address<T>{*(Pointer)member};
  }
}

}  // namespace __ml
