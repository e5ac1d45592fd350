#pragma once

#include <memory>

#include "backend/backend.h"

namespace metalloid::detail {

/// Every compile in the library goes through here.
backend::Binary build_binary(const backend::Compiler& compiler,
                             const backend::KernelSource& source,
                             const backend::Variant& variant);

/// Builds a variant and loads it.
std::unique_ptr<backend::Function> build_function(
    backend::Backend& backend, const backend::KernelSource& source,
    const backend::Variant& variant);

}  // namespace metalloid::detail
