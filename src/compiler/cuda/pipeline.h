#pragma once

#include <string>

#include "compiler/job.h"
#include "compiler/passes/kernel.h"

namespace metalloid::compiler::cuda {

/// PTX with one entry point, named by msl::cuda_symbol(). It takes an
/// __rt::Geometry, then for each parameter that is no built-in an address, a
/// value or an offset in threadgroup memory. An exported one takes the
/// addresses, then the fields of __rt::cuda::Scalars.
std::string generate(Kernel& kernel, const msl::Job& job);

}  // namespace metalloid::compiler::cuda
