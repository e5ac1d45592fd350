#pragma once

#include <vector>

#include "compiler/resources.h"
#include "runtime/array_state.h"
#include "runtime/kernel_state.h"

namespace metalloid::detail {

/// What an array is to the texture parameter at this index. One that does not
/// fit is an ArgumentError.
__rt::TextureLayout texture_layout(const KernelState& kernel, size_t index,
                                   const ArrayState& array);

/// The value of msl::resource_states for a launch.
std::vector<uint32_t> states_of(const msl::Entry& entry,
                                const backend::Launch& launch);

/// Bit n is set if parameter n is a texture, which no access can overrun.
uint64_t texture_parameters(const msl::Entry& entry);

}  // namespace metalloid::detail
