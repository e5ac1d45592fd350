// The types of the entry point's parameters. It follows the kernel.
#pragma once

namespace __rt {

// With 0, the compiler takes the registers that it wants.
constexpr u32 launch_bound(u32 asked) {
  const u32 declared = __msl::__max_group_size;
  return asked != 0 ? asked : (declared < 1024 ? declared : 1024);
}

template <class T>
struct PointerTo {
  using Type = T*;
};
template <class T>
struct PointerTo<const T> {
  using Type = const T* __restrict__;
};

template <int index>
using RestrictedIfConst = typename PointerTo<Element<index>>::Type;

// A read-only value that travels in the launch's own parameters.
template <u64 size, u64 alignment>
struct alignas(alignment) Inline {
  unsigned char bytes[size];
};

template <class T, bool is_small = (sizeof(T) <= 256)>
struct SmallValueOf {
  using Type = Inline<sizeof(T), alignof(T)>;
};
template <class T>
struct SmallValueOf<T, false> {
  using Type = T*;
};

// A small referent itself, or the address of a larger one.
template <int index>
using SmallValue = typename SmallValueOf<Element<index>>::Type;

template <int index, u64 size>
using Bucket = Inline<size, (Layout<Element<index>>::alignment > 16
                                 ? Layout<Element<index>>::alignment
                                 : 16)>;

template <int index, u64 size, u64 alignment>
__forceinline__ Element<index>* address_of(
    const Inline<size, alignment>& value) {
  return (Element<index>*)value.bytes;
}

template <int index>
__forceinline__ Element<index>* address_of(Element<index>* address) {
  return address;
}

}  // namespace __rt
