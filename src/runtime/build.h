#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backend/backend.h"

namespace metalloid::detail {

/// A hash of all that decides what a kernel means, on any device.
std::string source_key(const backend::KernelSource& source);

/// The same without the names of files and the numbers of lines. It is a part
/// of the stored format of tuning results.
std::string code_key(const backend::KernelSource& source);

/// Every compile in the library goes through one of these two, which look in
/// memory and then on disk first. This one needs no device.
backend::Binary build_binary(const backend::Compiler& compiler,
                             const backend::KernelSource& source,
                             const backend::Variant& variant);

/// Builds a variant and loads it. A binary is stored only once it has loaded,
/// and a stored one that does not load is built again.
std::unique_ptr<backend::Function> build_function(
    backend::Backend& backend, const backend::KernelSource& source,
    const backend::Variant& variant);

}  // namespace metalloid::detail
