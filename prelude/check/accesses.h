// Tells the host what Clang's sanitizers do not: the extent of a private array,
// and the alignment of a vector that is copied. The checker rewrites the user's
// `p[i]` as `p[index_into(p, i)]`, and `*p` as `whole(*p)`.
#pragma once

namespace __rt {

// Follows the declaration of an array, and lives as long.
struct Extent {
  template <class T>
  ML_FORCED constexpr explicit Extent(T& array) {
    if (!__builtin_is_constant_evaluated()) {
      report(Event::array_begins, u64(&array), sizeof(T), "");
    }
  }
  ML_FORCED constexpr ~Extent() {
    if (!__builtin_is_constant_evaluated()) {
      report(Event::array_ends, 0, 0, "");
    }
  }
};

// As with g++, only an object that one instruction could move is checked.
template <class T>
concept AlignedObject = Object<T> && sizeof(T) == alignof(T) && sizeof(T) > 1 &&
                        sizeof(T) <= 16;

ML_HOOK inline void note_aligned(u64 address, u64 size) {
  __metalloid_aligned[1] = __metalloid_aligned[0];
  __metalloid_aligned[0] = ML_OBJECT(address, size);
}

template <class T>
ML_FORCED constexpr T whole(T&& object) {
  if constexpr (AlignedObject<T>) {
    if (!__builtin_is_constant_evaluated()) {
      note_aligned(u64(__builtin_addressof(object)), sizeof(T));
    }
  }
  return static_cast<T&&>(object);
}

// A row one past the last may serve as an end pointer, so rows are left out.
template <bool is_whole, class T, Scalar I>
ML_FORCED constexpr I index_into(T* pointer, I index) {
  if (!__builtin_is_constant_evaluated() && !__is_array(T)) {
    const u64 element = u64(pointer) + u64(index) * sizeof(T);
    report(Event::element, u64(pointer), element, "");
    if constexpr (is_whole && AlignedObject<T>) {
      note_aligned(element, sizeof(T));
    }
  }
  return index;
}
template <bool is_whole, class B, class I>
  requires Object<B> || Object<I>
ML_FORCED constexpr I index_into(B&&, I&& index) {
  return static_cast<I&&>(index);
}

}  // namespace __rt
