#pragma once

#include <llvm/Analysis/LoopInfo.h>

namespace metalloid::compiler {

/// Whether the loop goes round only when a compare-exchange has lost a race,
/// as one that adds floats does. It then ends with no help from other threads.
///
///     old = load(p); while (!compare_exchange(p, &old, old + x)) {}     Yes
///     do { old = 0; } while (!compare_exchange(p, &old, 1));            No
bool is_retry_loop(const llvm::Loop& loop, const llvm::LoopInfo& loops);

}  // namespace metalloid::compiler
