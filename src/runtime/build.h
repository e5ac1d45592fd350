#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backend/backend.h"

namespace metalloid::detail {

/// Differs whenever the name or a constant does.
std::string kernel_key(std::string_view name, const Constants& constants);

/// Every compile in the library goes through here. Equal input is compiled once
/// in a process, whichever library or device handle asks.
backend::Binary build_binary(const backend::Compiler& compiler,
                             const backend::KernelSource& source,
                             const backend::Variant& variant);

/// Builds a variant and loads it.
std::unique_ptr<backend::Function> build_function(
    backend::Backend& backend, const backend::KernelSource& source,
    const backend::Variant& variant);

}  // namespace metalloid::detail
