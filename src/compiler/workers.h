#pragma once

#include <string>
#include <string_view>

#include "compiler/protocol.h"

namespace metalloid::msl {

/// Has a process of the compiler program do a task, and returns its encoded
/// result or throws its Error. If the process crashes or overruns the budget,
/// that is a CompileError about `subject`. It calls InterruptScope::poll().
///
/// Each caller has a process to itself. That then waits a few seconds for more
/// work, and ends. It is no child of this process, whose waits never meet it.
std::string run_task(Task task, const std::string& arguments,
                     const Budget& budget, std::string_view subject);

}  // namespace metalloid::msl
