#pragma once

#include "compiler/entry.h"
#include "compiler/frontend/parsed_kernel.h"
#include "compiler/metal/writer.h"
#include "compiler/metal_request.h"

// Metal lets only a kernel declare threadgroup variables, so a new entry cannot
// call the old one. It is a copy, with the same template parameters:
//
//   kernel void k(device float* x, ulong i [[thread_position_in_grid]]) BODY
//
//   kernel void metalloid_entry(device float* x [[buffer(0)]],
//       uint3 metalloid_thread_position_in_grid [[thread_position_in_grid]],
//       constant MetalloidTable& metalloid_table [[buffer(30)]]) {
//     ulong i = ulong(metalloid_table.first_thread[0] +
//                     metalloid_thread_position_in_grid.x);
//     BODY
//   }
namespace metalloid::compiler::metal {

/// Goes in place of the kernel's definition. Throws CompileError.
void write_new_entry(Writer& writer, ParsedKernel& kernel,
                     const msl::Entry& entry, const msl::MetalRequest& request);

/// Goes at the end of the text. Writes nothing unless the kernel is a template.
void instantiate_new_entry(Writer& writer, ParsedKernel& kernel);

}  // namespace metalloid::compiler::metal
