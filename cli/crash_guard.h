#pragma once

#include <functional>

#include "metalloid/kernel.h"

namespace metalloid::cli {

/// Runs `work`, which launches the kernel, and gives its exit status. On the
/// CPU it runs in a child process, so that a crash becomes a DeviceError that
/// names the kernel, even if the stack or the heap is ruined.
int guard_against_crash(const Kernel& kernel, const std::function<int()>& work,
                        bool as_json);

}  // namespace metalloid::cli
