#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/TargetParser/Triple.h>

#include <string>

namespace metalloid::compiler::cpu {

/// The bytes of a shared library, from those of object files. What they leave
/// undefined is looked for in the process that loads it.
std::string link_library(const llvm::Triple& triple,
                         llvm::ArrayRef<std::string> objects);

}  // namespace metalloid::compiler::cpu
