#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/wire.h"

namespace metalloid::msl {

/// Something that a variant's code takes for granted of its launches: that some
/// bits are 0 in a parameter's address, or in an integer that it holds.
struct Supposition {
  uint32_t parameter = 0;
  uint32_t offset_bytes = 0;

  /// Not 0 for an array, where it is supposed of every element.
  uint32_t stride_bytes = 0;

  /// Of the integer; 0 for the address.
  uint8_t size_bytes = 0;

  /// The bit of the variant that allows it.
  uint8_t permission = 0;
  uint64_t zero_bits = 0;
};

/// What the compiler tells the back end about a variant.
struct CodeNotes {
  std::vector<Supposition> suppositions;

  /// Threadgroup memory that the launch must give a kernel that uses none of
  /// the host's, for the compiler's own use.
  uint32_t added_memory_bytes = 0;

  /// A large launch would gain from a variant whose groups are fused.
  bool wants_fusion = false;
};

/// PTX, or the cubin that is assembled from it.
struct CudaCode {
  std::string code;
  CodeNotes notes;
};

METALLOID_FIELDS(Supposition, parameter, offset_bytes, stride_bytes, size_bytes,
                 permission, zero_bits)
METALLOID_FIELDS(CodeNotes, suppositions, added_memory_bytes, wants_fusion)
METALLOID_FIELDS(CudaCode, code, notes)

}  // namespace metalloid::msl
