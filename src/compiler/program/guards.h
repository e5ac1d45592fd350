#pragma once

#include <functional>

#include "compiler/protocol.h"

/// What keeps a worker from outliving its use or its budget. Its socket is the
/// standard input. Whatever ends it sends a last Reply that says why.
namespace metalloid::compiler {

/// Runs `work` on a stack that deeply nested source fits in, and exits with its
/// status.
[[noreturn]] void run_on_large_stack(const std::function<int()>& work);

/// The same, while this thread ends the process as soon as the host hangs up or
/// dies, or a request runs out of time. Crashes become replies.
[[noreturn]] void run_guarded(const std::function<int()>& work, int host);

/// Each request comes between these two.
void start_spending(const msl::Budget& budget);
msl::Usage stop_spending();

}  // namespace metalloid::compiler
