#pragma once

#include "compiler/passes/kernel.h"

namespace metalloid::compiler {

/// Gives threadgroup memory the order that it has where the lanes of a SIMD
/// group run each statement together. A barrier of the SIMD group goes between
/// two accesses only if they conflict (hazards.h).
///
///     s[t] = x;             s[t] = x;
///     y = s[t ^ 1];    ->   __msl_simdgroup_barrier(lanes);
///     z = s[t];             y = s[t ^ 1];
///                           z = s[t];
///
/// A barrier needs its active lanes, which only the code as Clang emitted it
/// shows, while conflicts show only once that is inlined. So this takes the
/// former, and `lower`, which makes the latter of it. If the result has any
/// hazard, a copy is lowered with a `__msl_step` before each shared access.
/// So too if lanes that skip a threadgroup barrier could run ahead to another.
void keep_lanes_in_step(Kernel& kernel,
                        llvm::function_ref<void(Kernel&)> lower);

}  // namespace metalloid::compiler
