// What a kernel compiled for checking shares with the host, which includes this
// file too.
#pragma once

#include "../entry/geometry.h"

namespace __rt {

// A place in the user's source, as an index among the frames. 0 is unknown.
using Site = u32;

// A line, and the call that it was inlined into.
struct Frame {
  const char* file;
  u32 line;
  Site caller;
};

// An index among the variables. 0 is unknown.
using Row = u32;

enum class Role : u32 {
  local,
  array_member,
  other_member,
  table,
  // The host places these three.
  threadgroup,
  buffer,
  const_buffer,
};

// Something with a name, that a pointer may lead into.
struct Variable {
  const char* name;

  // For each byte of an element, the bits that are no padding. Null if all are.
  const unsigned char* value_bits;

  // Null for a local or a member, of which there are many.
  void* address;
  u64 size;
  u64 element_size;

  // Of a member: the size of its record, and the bytes of the neighbours of its
  // own type on each side.
  u64 record_size;
  u64 like_before;
  u64 like_after;
  Role role;

  // From 1, among the parameters that are no built-ins. Else 0.
  u32 parameter;

  // The host sets these. It need not hear of a read of the first `quiet_size`.
  u64 quiet_size;
  void* region;
};

template <class T>
struct Table {
  T* rows;
  u64 count;
};

// The symbols that a checked kernel exports beside its entry point.
inline constexpr char hooks_symbol[] = "__check_hooks";
inline constexpr char frames_symbol[] = "__check_frames";
inline constexpr char variables_symbol[] = "__check_variables";

// Beside each value goes a mask of its undefined bits, and a tag, which says
// where they come from and is 0 just if there are none. A tag is one of:
//
//   granule << 12 | row             a local's, which nothing has looked at
//   used_tag | site << 12 | row     the same, first used at that site
//   hosts_tag | number              one that the host has a record of
using Tag = u32;
inline constexpr u32 tag_row_bits = 12;
inline constexpr Tag used_tag = 1U << 30;
inline constexpr Tag hosts_tag = 1U << 31;

// The mask of a thread's own memory lies this far after it.
inline constexpr u64 mask_distance = u64{1} << 34;

// The masks of larger values are not passed to the host.
inline constexpr u64 max_mask_bytes = 1024;

enum class Event : u32 {
  // a and b are the operands, and `sign` is the operator.
  signed_overflow,
  // a is 1 if the lowest integer is divided by -1.
  zero_divisor,
  // For these two, a holds the bits of the float.
  bad_conversion,
  infinite_half,
  // a is the index, b the extent, and `sign` is 'v' for a vector.
  bad_index,
  // An access is outside its local, whatever the inputs.
  overrun,
  // a is a tag, and `sign` a Use.
  undefined_use,
  // a is what follow_wraps() keeps beside the address b.
  wrapped_address,
  false_assertion,
  early_return,
  // a is the memory_order, and b the thread_scope.
  fence,
  // The next scan is of signed integers.
  signed_scan,
};

// Where an undefined value comes to matter.
enum class Use : char { store = 's', address = 'a', branch = 'b' };

// One operation on integers that may become an address.
struct Step {
  // One of "+-*/<>&|", or 't' for a cut. It is a capital 'D' or 'S' for the
  // signed forms of '/' and '>'.
  u32 sign : 8;
  u32 operand_bits : 8;
  u32 result_bits : 8;

  // Bits that it loses are a wrap. That may be on purpose if it is doubtful.
  u32 may_wrap : 1;
  u32 is_doubtful : 1;
  u32 : 6;
};

// The top quarter of a type is taken for negative numbers, such as `i - 1`.
// Modular arithmetic is right for those.
constexpr bool seems_negative(u64 value, u32 bits) {
  return value >> (bits - 2) == 3;
}

// Beside a pointer that is made of a wrapped index goes the index's handle, the
// site of the sum, and the size of an element.
inline constexpr u32 pointer_site_shift = 32;
inline constexpr u32 pointer_scale_shift = 52;

// What an atomic operation does, and what the kernel makes of its result.
enum AtomicFlags : u32 {
  atomic_reads = 1,
  atomic_writes = 2,
  // It writes only if it finds its operand.
  atomic_compares = 4,
  // The result is used at all; in a condition; in a value that is stored.
  atomic_is_used = 8,
  atomic_decides = 16,
  atomic_is_data = 32,
  // It is repeated until another thread has changed the variable.
  atomic_waits = 64,
  // It takes a lock, or fails to.
  atomic_claims = 128,
  // A store that does no harm if two threads both make it.
  atomic_is_repeatable = 256,
};

// Of the operands of a collective, or of its result.
struct LaneShadow {
  u64 masks[3];
  Tag tag;
};

struct LaneShadows {
  LaneShadow sent;
  LaneShadow received;
};

struct Span {
  const void* start;
  u64 size;
};

struct Hooks {
  // Accesses to what `row` stands for, or with 0 to any memory. `alignment` is
  // what the type promises. With a tag, the mask is in one of those below.
  Tag (*read)(const void* address, u64 size, u32 alignment, Row row, Site site);
  void (*write)(void* address, u64 size, u32 alignment, Row row, Site site,
                Tag tag);
  void (*fill)(void* address, u64 size, u32 alignment, Row row, Site site,
               Tag tag);
  Tag (*atomic)(void* address, u64 size, u32 flags, Row row, Site site,
                u64 operand);

  // The source is the one that `hold` was last given.
  void (*hold)(const void* address, u64 size, u32 alignment, Row row,
               Site site);
  void (*copy)(void* address, u64 size, u32 alignment, Row row, Site site);

  // For an access outside the bounds from `start`: where it goes instead.
  void* (*stray)(void* address, u64 size, u32 is_write, const void* start,
                 Row row, Site site);

  // A pointer keeps its bounds while it is in memory. They come back in
  // `recalled`.
  void (*remember)(const void* slot, const void* pointer, const void* start,
                   u64 size, Row row);
  Row (*recall)(const void* slot, const void* pointer);

  // For a thread's own memory, whose masks the kernel keeps itself.
  void (*declare)(void* address, Row row);
  Tag (*find_tag)(const void* address, u64 size, Site site);
  void (*set_tag)(const void* address, u64 size, Tag tag);

  // Room for the locals of a function that was not inlined.
  void* (*enter)(u64 size, Site site);
  void (*leave)(void* frame);

  Tag (*missing_lane)(u32 lane, u32 width, Site site);
  void (*event)(Event event, u64 a, u64 b, u32 sign, Site site);

  // A handle stands for what an integer would be, but for a wrap. 0 is none.
  u32 (*derive)(u32 step, u64 a, u32 a_handle, u64 b, u32 b_handle, Site site);
  void (*keep_wrap)(const void* slot, u64 value, u64 handle);
  u64 (*find_wrap)(const void* slot, u64 value);

  // `thread` is an index in the group, and `flags` are mem_flags. The first
  // gives room for the kernel's locals.
  void* (*begin)(u32 thread, u64 frame_bytes);
  void (*wait)(int flags, Site site);
  void (*resume)(u32 thread);
  void (*end)();

  // The running thread's.
  LaneShadows* lane;
  Span recalled;

  // To shared memory, with those that the host has not heard of.
  u64 accesses;
  u32 has_kept_wraps;

  // The latest turn of a loop, or call that was not inlined.
  Site latest;

  unsigned char read_mask[max_mask_bytes];
  unsigned char write_mask[max_mask_bytes];
};

}  // namespace __rt
