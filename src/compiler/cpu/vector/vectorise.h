#pragma once

#include <llvm/IR/Module.h>

#include "compiler/cpu/vector/runs.h"
#include "compiler/cpu/vector/vector_unit.h"
#include "compiler/cpu_binary.h"

namespace metalloid::compiler::cpu {

struct VectorOptions {
  VectorUnit unit;
  Arguments arguments;

  /// Every vector starts with all its lanes.
  bool is_full = false;
};

/// Replaces the kernel, as the passes of ../lanes leave it, by one that runs a
/// vector of threads. The operations that it then calls are the first lane's.
/// If something stands in the way, it changes nothing.
msl::VectorObstacle vectorise(llvm::Module& module,
                              const VectorOptions& options);

}  // namespace metalloid::compiler::cpu
