#pragma once

#include <functional>
#include <span>

#include "runtime/kernel_state.h"

namespace metalloid::detail {

/// Checks a launch with the current CheckScope, and then calls `queue_it`. An
/// error is a CheckError, unless the checks go on; each warning is printed
/// once.
void check_and_launch(KernelState& kernel, const Plan& plan,
                      std::span<const Argument> arguments,
                      backend::Queue& queue,
                      const std::function<void()>& queue_it);

}  // namespace metalloid::detail
