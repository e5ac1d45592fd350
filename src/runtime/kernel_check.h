#pragma once

#include <span>

#include "runtime/kernel_state.h"

namespace metalloid::detail {

/// Checks a launch that is about to be queued, with the current CheckScope. An
/// error is a CheckError; each warning is printed once.
void check_before_launch(KernelState& kernel, const Plan& plan,
                         std::span<const Argument> arguments,
                         backend::Queue& queue);

}  // namespace metalloid::detail
