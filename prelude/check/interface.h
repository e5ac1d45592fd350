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

// What a variable's elements are. The last two may have padding.
enum class Form : u32 { plain, library_class, users_struct };

struct Variable {
  const char* name;
  u64 size;
  u64 element_size;
  Form form;

  // Of a threadgroup variable. The host sets it.
  void* address;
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

enum class Event : u32 {
  // a and b are the operands, and `sign` is the operator.
  signed_overflow,
  // a is 1 if the lowest integer is divided by -1.
  zero_divisor,
  // a holds the bits of the float.
  bad_conversion,
  // a is the index, b the extent, and `sign` is 'v' for a vector.
  bad_index,
  // a and b are the 32-bit operands, and `sign` is the operator.
  wrap,
  // The value a goes into an address.
  offset,
  early_return,
  // a is 1 if it reaches beyond the group.
  fence,
  // The b bytes at a are a variable that pointers of unknown origin may reach.
  expose,
  // The next scan is of signed integers.
  signed_scan,
};

struct Hooks {
  // `alignment` is what the type promises.
  using Access = void (*)(const void* address, u64 size, u32 alignment,
                          Site site);

  Access read;
  Access write;
  Access atomic_load;
  Access atomic_store;
  Access atomic_update;

  // A read that may be only for a copy of a struct, and so need find no value.
  Access copy;

  // A local starts with no value. These two are for accesses known to be to
  // one.
  void (*declare)(void* address, const Variable* variable);
  void (*read_local)(const void* address, u64 size, u32 is_use, Site site);
  void (*write_local)(const void* address, u64 size);

  // For an access outside its private or constant variable: where it goes
  // instead.
  void* (*stray)(u64 size, Site site);

  void (*event)(Event event, u64 a, u64 b, u32 sign, Site site);

  // The integer `result` was made of a and b.
  void (*derive)(u64 a, u64 b, u64 result);

  // `thread` is an index in the group, and `flags` are mem_flags.
  void (*begin)(u32 thread);
  void (*wait)(int flags, Site site);
  void (*resume)(u32 thread);
  void (*end)();

  // Whether the running thread holds a value that has wrapped, and whether it
  // may have a local with bytes that nothing wrote.
  u32 has_wrapped;
  u32 has_unwritten;

  // The latest turn of a loop, or call that was not inlined.
  Site latest;
};

}  // namespace __rt
