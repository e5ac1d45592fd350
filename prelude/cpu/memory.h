// Threadgroup variables. A CPU thread runs one group at a time, so they are
// thread-local.
#pragma once

extern "C" {
__attribute__((visibility("default"))) __rt::u64 __metalloid_static_bytes = 0;
}

namespace __rt {

template <class T, class Tag>
struct ThreadgroupStorage {
  // Its initialiser adds to the total when the kernel is loaded.
  static inline const u64 total = __metalloid_static_bytes += sizeof(T);
};

template <class T, class Tag>
inline T& threadgroup_variable(const char*) {
  alignas(64) alignas(T) static __thread unsigned char bytes[sizeof(T)];
  (void)&ThreadgroupStorage<T, Tag>::total;
  // Hiding the address keeps the compiler from looking it up again and again,
  // and from thinking that no other fiber can reach it.
  void* address = bytes;
  asm("" : "+r"(address));
  return *static_cast<T*>(address);
}

// A `constant T&`, copied so that no store can be thought to change it.
template <class T, bool is_small = (sizeof(T) <= 256)>
struct LocalCopy {
  explicit LocalCopy(T* source) {
    __builtin_memcpy(bytes, (const void*)source, sizeof(T));
  }
  T* address() const { return (T*)bytes; }

  alignas(T) unsigned char bytes[sizeof(T)];
};

template <class T>
struct LocalCopy<T, false> {
  explicit LocalCopy(T* source) : original(source) {}
  T* address() const { return original; }

  T* original;
};

}  // namespace __rt
