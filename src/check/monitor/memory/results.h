#pragma once

#include <cstdint>

#include "check/log.h"
#include "check/monitor/memory/regions.h"

/// What is looked at once the kernel has ended.
namespace metalloid::check {

/// Logs a fault for each of the first runs of output elements that nothing
/// wrote. Its `a` and `b` count that output's unwritten elements and runs.
void log_unwritten(const Regions& regions, Log& log);

}  // namespace metalloid::check
