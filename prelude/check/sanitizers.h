// The functions that the compiler's sanitizers call. Their own run-time
// libraries are not linked; each call is passed on to the host.
#pragma once

extern "C" {
__attribute__((visibility("default"))) __rt::Hooks __metalloid_hooks = {};
}

#ifdef __clang__
#define ML_HOOK \
  __attribute__((used, noinline, no_sanitize("thread", "undefined")))
#else
#define ML_HOOK                                                   \
  __attribute__((used, noipa, no_sanitize("thread", "undefined"), \
                 optimize("optimize-sibling-calls")))
#endif
#define ML_CALLER __builtin_return_address(0)

// Initialisers run when the kernel is loaded, before the host sets the hooks.
#define ML_ACCESS(hook, address, size)                               \
  if (__metalloid_hooks.hook != nullptr) {                           \
    __metalloid_hooks.hook((const void*)(address), size, ML_CALLER); \
  }

#define ML_PLAIN_ACCESS(kind, size)                                      \
  ML_HOOK void __tsan_##kind##size(void* address){ML_ACCESS(             \
      kind, address,                                                     \
      size)} ML_HOOK void __tsan_unaligned_##kind##size(void* address) { \
    ML_ACCESS(unaligned_##kind, address, size)                           \
  }
#define ML_PLAIN_ACCESSES(kind)                                  \
  ML_PLAIN_ACCESS(kind, 1)                                       \
  ML_PLAIN_ACCESS(kind, 2)                                       \
  ML_PLAIN_ACCESS(kind, 4)                                       \
  ML_PLAIN_ACCESS(kind, 8)                                       \
  ML_PLAIN_ACCESS(kind, 16)                                      \
  ML_HOOK void __tsan_##kind##_range(void* address, long size) { \
    ML_ACCESS(unaligned_##kind, address, size)                   \
  }

// One thread of the host runs the whole check, so plain operations will do.
#define ML_ATOMIC_UPDATE(bits, T, name, result)                               \
  ML_HOOK T __tsan_atomic##bits##_##name(volatile void* cell, T value, int) { \
    ML_ACCESS(atomic_update, cell, sizeof(T))                                 \
    const T old = *(volatile T*)cell;                                         \
    *(volatile T*)cell = (T)(result);                                         \
    return old;                                                               \
  }
#define ML_ATOMICS(bits, T)                                              \
  ML_HOOK T __tsan_atomic##bits##_load(const volatile void* cell, int) { \
    ML_ACCESS(atomic_load, cell, sizeof(T))                              \
    return *(const volatile T*)cell;                                     \
  }                                                                      \
  ML_HOOK void __tsan_atomic##bits##_store(volatile void* cell, T value, \
                                           int) {                        \
    ML_ACCESS(atomic_store, cell, sizeof(T))                             \
    *(volatile T*)cell = value;                                          \
  }                                                                      \
  ML_HOOK T __tsan_atomic##bits##_compare_exchange_val(                  \
      volatile void* cell, T expected, T desired, int, int) {            \
    ML_ACCESS(atomic_update, cell, sizeof(T))                            \
    const T old = *(volatile T*)cell;                                    \
    *(volatile T*)cell = old == expected ? desired : old;                \
    return old;                                                          \
  }                                                                      \
  ML_HOOK bool __tsan_atomic##bits##_compare_exchange_strong(            \
      volatile void* cell, void* expected, T desired, int, int) {        \
    ML_ACCESS(atomic_update, cell, sizeof(T))                            \
    const T old = *(volatile T*)cell;                                    \
    const bool is_equal = old == *(T*)expected;                          \
    *(volatile T*)cell = is_equal ? desired : old;                       \
    *(T*)expected = old;                                                 \
    return is_equal;                                                     \
  }                                                                      \
  ML_ATOMIC_UPDATE(bits, T, exchange, value)                             \
  ML_ATOMIC_UPDATE(bits, T, fetch_add, old + value)                      \
  ML_ATOMIC_UPDATE(bits, T, fetch_sub, old - value)                      \
  ML_ATOMIC_UPDATE(bits, T, fetch_and, old& value)                       \
  ML_ATOMIC_UPDATE(bits, T, fetch_or, old | value)                       \
  ML_ATOMIC_UPDATE(bits, T, fetch_xor, old ^ value)

namespace __rt {

// The sanitizers' descriptions of a type, and of the operation at fault.
struct SanitizerType {
  unsigned short kind;
  unsigned short is_signed : 1;
  unsigned short log_bits : 15;
  char name[1];
};

struct SanitizerSite {
  const char* file;
  u32 line, column;
  const SanitizerType* types[2];
};

ML_HOOK inline u64 widened(const SanitizerType* type, void* value) {
  const int spare = 64 - (1 << type->log_bits);
  return type->is_signed ? u64((long long)(u64(value) << spare) >> spare)
                         : u64(value);
}

}  // namespace __rt

#define ML_EVENT(name, a, b, text) \
  __metalloid_hooks.event(::__rt::Event::name, a, b, text, ML_CALLER)

#define ML_OVERFLOW(name, text)                                               \
  ML_HOOK void __ubsan_handle_##name##_overflow(void* data, void* a,          \
                                                void* b) {                    \
    const auto* type = ((__rt::SanitizerSite*)data)->types[0];                \
    ML_EVENT(signed_overflow, __rt::widened(type, a), __rt::widened(type, b), \
             text);                                                           \
  }

extern "C" {

ML_PLAIN_ACCESSES(read)
ML_PLAIN_ACCESSES(write)
ML_ATOMICS(8, unsigned char)
ML_ATOMICS(16, unsigned short)
ML_ATOMICS(32, unsigned)
ML_ATOMICS(64, unsigned long)
ML_OVERFLOW(add, "+")
ML_OVERFLOW(sub, "-")
ML_OVERFLOW(mul, "*")
ML_OVERFLOW(divrem, "/")

ML_HOOK void __tsan_init() {}
ML_HOOK void __tsan_func_entry(void*) {}
ML_HOOK void __tsan_func_exit(void*) {}
ML_HOOK void __tsan_atomic_thread_fence(int) { ML_EVENT(fence, 1, 0, ""); }
ML_HOOK void __tsan_atomic_signal_fence(int) { ML_EVENT(fence, 0, 0, ""); }

ML_HOOK void __ubsan_handle_negate_overflow(void* data, void* value) {
  const auto* type = ((__rt::SanitizerSite*)data)->types[0];
  ML_EVENT(signed_overflow, 0, __rt::widened(type, value), "-");
}

ML_HOOK void __ubsan_handle_out_of_bounds(void* data, void* index) {
  const auto* types = ((__rt::SanitizerSite*)data)->types;
  ML_EVENT(bad_index, __rt::widened(types[1], index), 0, types[0]->name);
}

ML_HOOK void __ubsan_handle_type_mismatch_v1(void*, void* address) {
  ML_EVENT(outside_object, __rt::u64(address), 0, "");
}

ML_HOOK void __ubsan_handle_float_cast_overflow(void*, void* bits) {
  ML_EVENT(bad_conversion, __rt::u64(bits), 0, "");
}

#ifdef __clang__
// The last two objects whose types promise alignment to their size
// (accesses.h): enough for both sides of an assignment.
static __rt::u64 __metalloid_aligned[2];
#define ML_OBJECT(address, size) (__rt::u64(address) ^ __rt::u64(size) << 56)
#define ML_COPY(kind, address, size)                        \
  if (ML_OBJECT(address, size) == __metalloid_aligned[0] || \
      ML_OBJECT(address, size) == __metalloid_aligned[1]) { \
    ML_ACCESS(kind, address, size)                          \
  } else {                                                  \
    ML_ACCESS(unaligned_##kind, address, size)              \
  }

// Clang copies structs through these. The loops are volatile so that they are
// not turned back into calls.
ML_HOOK void* memmove(void* to, const void* from, __SIZE_TYPE__ size) {
  ML_COPY(read, from, size)
  ML_COPY(write, to, size)
  for (__SIZE_TYPE__ i = 0; i < size; ++i) {
    const __SIZE_TYPE__ at = to < from ? i : size - 1 - i;
    ((volatile char*)to)[at] = ((const char*)from)[at];
  }
  return to;
}

void* memcpy(void*, const void*, __SIZE_TYPE__)
    __attribute__((alias("memmove")));
void* __tsan_memcpy(void*, const void*, __SIZE_TYPE__)
    __attribute__((alias("memmove")));
void* __tsan_memmove(void*, const void*, __SIZE_TYPE__)
    __attribute__((alias("memmove")));

ML_HOOK void* memset(void* to, int byte, __SIZE_TYPE__ size) {
  ML_ACCESS(unaligned_write, to, size)
  for (__SIZE_TYPE__ i = 0; i < size; ++i) {
    ((volatile char*)to)[i] = char(byte);
  }
  return to;
}
void* __tsan_memset(void*, int, __SIZE_TYPE__) __attribute__((alias("memset")));
#endif

}  // extern "C"
