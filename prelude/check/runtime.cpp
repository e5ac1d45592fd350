// What the checker's passes call. Each is inlined, so that the host hears only
// of what it must.
#include "interface.h"

using namespace __rt;

#define HOOK extern "C" __attribute__((always_inline))
#define RARELY(condition) __builtin_expect((condition) != 0, 0)

extern "C" {
Hooks __check_hooks;
extern Variable __check_rows[];
}

HOOK void __check_report(u32 holds, Event event, u64 a, u64 b, u32 sign,
                         Site site) {
  if (RARELY(holds)) {
    __check_hooks.event(event, a, b, sign, site);
  }
}

HOOK void* __check_start(Row row) { return __check_rows[row].address; }
HOOK u64 __check_size(Row row) { return __check_rows[row].size; }

HOOK Tag __check_read(const void* address, u64 size, u32 alignment, Row row,
                      Site site) {
  return __check_hooks.read(address, size, alignment, row, site);
}

// No buffer is large enough for the sum to wrap.
HOOK void __check_read_const(const void* address, u64 size, u32 alignment,
                             Row row, Site site) {
  const Variable& buffer = __check_rows[row];
  const u64 offset = u64(address) - u64(buffer.address);
  ++__check_hooks.accesses;
  if (RARELY((offset & (alignment - 1 | u64{1} << 63)) != 0 ||
             offset + size > buffer.quiet_size)) {
    __check_hooks.read(address, size, alignment, row, site);
  }
}

HOOK void __check_write(void* address, u64 size, u32 alignment, Row row,
                        Site site, Tag tag) {
  __check_hooks.write(address, size, alignment, row, site, tag);
}

HOOK void __check_fill(void* address, u64 size, u32 alignment, Row row,
                       Site site, Tag tag) {
  __check_hooks.fill(address, size, alignment, row, site, tag);
}

HOOK Tag __check_atomic(void* address, u64 size, u32 flags, Row row, Site site,
                        u64 operand) {
  return __check_hooks.atomic(address, size, flags, row, site, operand);
}

HOOK void __check_hold(const void* address, u64 size, u32 alignment, Row row,
                       Site site) {
  __check_hooks.hold(address, size, alignment, row, site);
}

HOOK void __check_copy(void* address, u64 size, u32 alignment, Row row,
                       Site site) {
  __check_hooks.copy(address, size, alignment, row, site);
}

HOOK void* __check_within(void* address, u64 size, u32 is_write,
                          const void* start, u64 limit, Row row, Site site) {
  if (RARELY(size > limit || u64(address) - u64(start) > limit - size)) {
    return __check_hooks.stray(address, size, is_write, start, row, site);
  }
  return address;
}

HOOK void __check_remember(const void* slot, const void* pointer,
                           const void* start, u64 size, Row row) {
  __check_hooks.remember(slot, pointer, start, size, row);
}
HOOK Row __check_recall(const void* slot, const void* pointer) {
  return __check_hooks.recall(slot, pointer);
}
HOOK const void* __check_recalled_start() {
  return __check_hooks.recalled.start;
}
HOOK u64 __check_recalled_size() { return __check_hooks.recalled.size; }

HOOK void __check_declare(void* address, Row row) {
  __check_hooks.declare(address, row);
}

HOOK Tag __check_find_tag(u32 is_undefined, const void* address, u64 size,
                          Site site) {
  return RARELY(is_undefined) ? __check_hooks.find_tag(address, size, site) : 0;
}

HOOK void __check_set_tag(const void* address, u64 size, Tag tag) {
  if (RARELY(tag)) {
    __check_hooks.set_tag(address, size, tag);
  }
}

HOOK Tag __check_first_use(Tag tag, Site site) {
  return tag - 1 < (1U << tag_row_bits) - 1
             ? tag | used_tag | (site << tag_row_bits) % used_tag
             : tag;
}

HOOK void* __check_read_mask() { return __check_hooks.read_mask; }
HOOK void* __check_write_mask() { return __check_hooks.write_mask; }

HOOK Tag __check_missing_lane(u32 lane, u32 width, Site site) {
  return RARELY(lane >= width) ? __check_hooks.missing_lane(lane, width, site)
                               : 0;
}

HOOK void __check_send(u64 a, u64 b, u64 c, Tag tag) {
  __check_hooks.lane->sent = {{a, b, c}, tag};
}
HOOK Tag __check_received_tag() { return __check_hooks.lane->received.tag; }
HOOK u64 __check_received_mask() {
  return __check_hooks.lane->received.masks[0];
}

__attribute__((always_inline)) static bool wraps(Step step, u64 a, u64 b) {
  const u32 bits = step.result_bits;
  if (step.sign == 't') {
    const u64 all = ~u64{0} >> (64 - step.operand_bits);
    return ((a + (u64{1} << (bits - 1))) & all) >= u64{3} << (bits - 1);
  }
  const u64 whole = step.sign == '+'   ? a + b
                    : step.sign == '*' ? a * b
                                       : a << b;
  return whole >> bits != 0;
}

HOOK u32 __check_derive(u32 bits, u64 a, u32 a_handle, u64 b, u32 b_handle,
                        Site site) {
  const auto step = __builtin_bit_cast(Step, bits);
  // A sum with a negative number carries all the time.
  const bool is_new =
      step.may_wrap && wraps(step, a, b) &&
      (step.sign != '+' || !seems_negative(a > b ? a : b, step.operand_bits));
  return RARELY(a_handle | b_handle | is_new)
             ? __check_hooks.derive(bits, a, a_handle, b, b_handle, site)
             : 0;
}

HOOK void __check_keep_wrap(const void* slot, u64 value, u64 handle) {
  if (RARELY(handle | __check_hooks.has_kept_wraps)) {
    __check_hooks.keep_wrap(slot, value, handle);
  }
}

HOOK u64 __check_find_wrap(const void* slot, u64 value) {
  return RARELY(__check_hooks.has_kept_wraps)
             ? __check_hooks.find_wrap(slot, value)
             : 0;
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

HOOK void* __check_enter(u64 size, Site site) {
  return __check_hooks.enter(size, site);
}
HOOK void __check_leave(void* frame) { __check_hooks.leave(frame); }

HOOK void* __check_begin(u32 thread, u64 frame_bytes) {
  return __check_hooks.begin(thread, frame_bytes);
}
HOOK void __check_wait(int flags, Site site) {
  __check_hooks.wait(flags, site);
}
HOOK void __check_resume(u32 thread) { __check_hooks.resume(thread); }
HOOK void __check_end() { __check_hooks.end(); }
