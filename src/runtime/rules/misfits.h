#pragma once

#include <optional>
#include <span>
#include <vector>

#include "metalloid/detail/misfits.h"
#include "runtime/array_state.h"
#include "runtime/kernel_state.h"

/// Rules 12 and 13 of docs/launches.md. The arguments have been bound.
namespace metalloid::detail {

std::vector<Misfit> find_misfits(const KernelState& kernel, const Plan& plan,
                                 std::span<const Argument> arguments);

/// Throws the first of those. It also refuses what is read-only for a const
/// parameter that the kernel writes, which the checker finds for itself.
void refuse_misfits(const KernelState& kernel, const Plan& plan,
                    std::span<const Argument> arguments);

/// Threads that differ only on an axis that the kernel cannot see.
std::optional<Misfit> grid_misfit(const msl::Entry& entry, const Plan& plan);

/// An array of scalars for a 3-vector, a matrix or a struct.
std::optional<Misfit> array_misfit(const KernelState& kernel, size_t index,
                                   const ArrayState& array);

/// `rest` follows the words that name the argument.
Misfit argument_misfit(const KernelState& kernel, size_t index,
                       const std::string& rest);

}  // namespace metalloid::detail
