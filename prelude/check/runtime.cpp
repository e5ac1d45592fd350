// What the checker's passes call. Each is inlined, so that the host hears only
// of what it must.
#include "interface.h"

using namespace __rt;

#define HOOK extern "C" __attribute__((always_inline))

extern "C" {
Hooks __check_hooks;
}

HOOK void __check_report(u32 holds, Event event, u64 a, u64 b, u32 sign,
                         Site site) {
  if (__builtin_expect(holds, 0)) {
    __check_hooks.event(event, a, b, sign, site);
  }
}

#define ACCESS(name)                                                     \
  HOOK void __check_##name(const void* address, u64 size, u32 alignment, \
                           Site site) {                                  \
    if (size != 0) {                                                     \
      __check_hooks.name(address, size, alignment, site);                \
    }                                                                    \
  }
ACCESS(read)
ACCESS(copy)
ACCESS(write)
ACCESS(atomic_load)
ACCESS(atomic_store)
ACCESS(atomic_update)

HOOK void* __check_within(void* address, u64 size, void* variable, u64 limit,
                          Site site) {
  if (__builtin_expect(
          size > limit || u64(address) - u64(variable) > limit - size, 0)) {
    return __check_hooks.stray(size, site);
  }
  return address;
}

HOOK void* __check_variable(const Variable& variable) {
  return variable.address;
}

HOOK void __check_declare(void* address, const Variable* variable) {
  __check_hooks.declare(address, variable);
}

HOOK void __check_read_local(const void* address, u64 size, u32 is_use,
                             Site site) {
  if (__check_hooks.has_unwritten) {
    __check_hooks.read_local(address, size, is_use, site);
  }
}

HOOK void __check_write_local(const void* address, u64 size) {
  if (__check_hooks.has_unwritten) {
    __check_hooks.write_local(address, size);
  }
}

// From here up an operand is taken for a negative number, such as `i - 1`.
// Arithmetic modulo 2^32 is right for those.
constexpr u32 least_negative = 0xc0000000;

static void check_wrap(bool wraps, u32 a, u32 b, u32 sign, Site site) {
  __check_report(wraps & (a < least_negative) & (b < least_negative),
                 Event::wrap, a, b, sign, site);
}

HOOK void __check_sum(u32 a, u32 b, Site site) {
  check_wrap(a + b < a, a, b, '+', site);
}

HOOK void __check_product(u32 a, u32 b, Site site) {
  check_wrap(u64(a) * b >> 32, a, b, '*', site);
}

// Shifting bits out is how fields are unpacked, and often leaves 0.
HOOK void __check_shift(u32 a, u32 count, Site site) {
  const u64 whole = u64(a) << count % 32;
  check_wrap((whole >> 32 != 0) & (u32(whole) != 0), a, count % 32, '<', site);
}

HOOK void __check_derive(u64 a, u64 b, u64 result) {
  if (__builtin_expect(__check_hooks.has_wrapped, 0)) {
    __check_hooks.derive(a, b, result);
  }
}

HOOK void __check_offset(u64 value, Site site) {
  __check_report(__check_hooks.has_wrapped, Event::offset, value, 0, 0, site);
}

HOOK void __check_return() {
  __check_report(true, Event::early_return, 0, 0, 0, 0);
}

HOOK u32 __check_signed_scan(u32 value) {
  __check_report(true, Event::signed_scan, 0, 0, 0, 0);
  return value;
}

HOOK void __check_note(Site site) {
  *(volatile Site*)&__check_hooks.latest = site;
}

HOOK void __check_begin(u32 thread) { __check_hooks.begin(thread); }
HOOK void __check_wait(int flags, Site site) {
  __check_hooks.wait(flags, site);
}
HOOK void __check_resume(u32 thread) { __check_hooks.resume(thread); }
HOOK void __check_end() { __check_hooks.end(); }
