#pragma once

#include "check/launch.h"
#include "check/log.h"
#include "check/program.h"

namespace metalloid::check {

/// Runs the launch under the hooks, fills the log and ends the process. It
/// takes the buffers' pages for itself, so the process must be a child.
[[noreturn]] void monitor_launch(const Program& program, const Launch& launch,
                                 Log& log);

}  // namespace metalloid::check
