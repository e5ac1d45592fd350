#pragma once

#include <vector>

#include "check/launch.h"
#include "check/program.h"

/// The checker. A kernel is compiled with a hook at each access (compiler.h),
/// and run in a child process (process/) under a monitor (monitor/), whose log
/// becomes the findings (report/). docs/checker.md says what it can and cannot
/// see.
namespace metalloid::check {

/// `findings` are any that are known without a run. None is waived yet.
CheckReport check_launch(const Program& program,
                         const backend::KernelSource& source,
                         const Launch& launch, std::vector<Finding> findings);

}  // namespace metalloid::check
