#pragma once

#include <cstdint>
#include <set>

#include "check/launch.h"
#include "check/log.h"
#include "check/program.h"

namespace metalloid::check {

/// What a read from an inactive lane gives: this byte at these sites, else 0.
struct LaneFiller {
  uint8_t byte = 0;
  std::set<Site> sites;
};

/// Runs the launch under the hooks, fills the log and ends the process. It
/// takes the buffers' pages for itself, so the process must be a child.
[[noreturn]] void monitor_launch(const Program& program, const Launch& launch,
                                 const LaneFiller& filler, Log& log);

}  // namespace metalloid::check
