#pragma once

#include <cstdint>

namespace metalloid::compiler::cpu {

/// What vector code may use of a processor. The defaults are those of AVX2.
struct VectorUnit {
  /// The threads that run together. A whole SIMD group, if they can tell.
  unsigned width = 32;

  /// The lanes of 32 bits in a register, which is called a part.
  unsigned part = 8;

  bool is_x86 = true;
  bool has_gathers = true;

  /// Of elements of at least this size; 0 for none.
  unsigned masked_store_bytes = 4;
  bool has_mask_registers = false;

  unsigned parts() const { return width / part; }
  uint32_t all_lanes() const { return ~0U >> (32 - width); }
};

}  // namespace metalloid::compiler::cpu
