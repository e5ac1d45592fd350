#pragma once

#include <span>
#include <vector>

#include "check/log.h"

namespace metalloid::check {

/// All the faults of one cause at one place in the user's source.
struct LocatedFault {
  Fault fault;

  /// The user's own lines for its two sites; empty where there are none.
  CallChain here;
  CallChain there;

  /// For unwritten elements, each run of them.
  std::vector<Fault> runs;

  SourceLine line() const { return here.empty() ? SourceLine() : here[0]; }
  SourceLine other_line() const {
    return there.empty() ? SourceLine() : there[0];
  }
};

/// Folds a log's faults by source line. Those that follow from another one are
/// left out.
std::vector<LocatedFault> locate_faults(std::span<const Fault> faults,
                                        const Program& program);

}  // namespace metalloid::check
