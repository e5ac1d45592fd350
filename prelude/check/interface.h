// What a kernel compiled for checking calls in the host, which includes this
// file too. A `pc` is the return address in the kernel's code.
#pragma once

namespace __rt {

enum class Event : u32 {
  // a and b are the operands, and `text` is the operator.
  signed_overflow,
  zero_divisor,
  // a holds the bits of the float.
  bad_conversion,
  // a is the index, and `text` is the array's type.
  bad_index,
  // a is the address.
  outside_object,
  // a and b are the 32-bit operands, and `text` is the operator.
  wrap,
  // The value a goes into an address.
  offset,
  early_return,
  fence,
  // The accesses that follow, within a SIMD operation, are lane a's.
  act_for_lane,
  // A private array of b bytes is at a, until the matching `array_ends`.
  array_begins,
  array_ends,
  // A subscript of the pointer a gives the address b.
  element,
};

struct Variable {
  const char* name;
  u64 size;
  u64 element_size;
  bool may_have_padding;
};

struct Hooks {
  using Access = void (*)(const void* address, u64 size, const void* pc);

  Access read;
  Access write;
  Access unaligned_read;
  Access unaligned_write;
  Access atomic_load;
  Access atomic_store;
  Access atomic_update;
  void (*event)(Event event, u64 a, u64 b, const char* text, const void* pc);
  void (*derive)(u64 a, u64 b, u64 result);
  void (*barrier)(int flags, const void* pc);
  void (*collective)(void* mine, Combine combine, int flags, const void* pc);
  void* (*threadgroup_variable)(const void* key, const Variable& variable);
  void (*private_variable)(void* address, const Variable& variable);
  void (*inactive_lane)(void* value, u64 size, unsigned source);

  // The lane that runs now, and whether it holds a value that has wrapped.
  Lane* lane;
  u32 has_wrapped;

  // Counted as the kernel is loaded.
  u32 threadgroup_variables;
};

}  // namespace __rt
