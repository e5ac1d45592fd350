#pragma once

#include "compiler/frontend/reach.h"
#include "compiler/frontend/textures/resource_values.h"
#include "compiler/passes/kernel.h"

namespace metalloid::compiler {

/// Has Clang generate the IR of what a kernel reaches, and adds its entry.
Kernel emit(ParsedKernel& parsed, const Reach& reach, msl::Entry entry,
            const ResourceStates& states);

}  // namespace metalloid::compiler
