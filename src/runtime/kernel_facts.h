#pragma once

#include "backend/backend.h"
#include "plan/kernel_facts.h"

namespace metalloid::detail {

/// What the front end and the compiler found out, in the planner's terms. A
/// built-in that is no integer is a CompileError.
planner::KernelFacts facts_of(const msl::Entry& entry,
                              const backend::FunctionInfo& info, Target target);

}  // namespace metalloid::detail
