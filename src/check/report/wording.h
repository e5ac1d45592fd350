#pragma once

#include <string>

#include "check/launch.h"
#include "check/report/located_fault.h"

namespace metalloid::check {

/// What a finding says. The notes go under the fault's two source lines.
struct Wording {
  FindingKind kind;
  Severity severity;
  std::string headline;
  std::string note;
  std::string other_note;
  std::string remedy;
};

Wording word(const LocatedFault& located, const Launch& launch);

/// The element that holds the byte at this offset.
int64_t element_at(const Fault& fault, int64_t offset);
Size3 position_in_grid(const ThreadId& thread, const Plan& plan);

}  // namespace metalloid::check
