#pragma once

#include <string>

#include "backend/backend.h"

namespace metalloid::backend::cuda {

/// The entry point's symbol, which profilers show: "msl_" and the kernel's name
/// with anything but letters and digits replaced.
std::string symbol_for(const msl::Entry& entry, const Variant& variant = {});

/// A whole CUDA file. Its entry point takes an __rt::Geometry, then for each
/// parameter that is no built-in an address, a value or a threadgroup offset.
/// An exported one takes the addresses, then the fields of __rt::Scalars.
std::string translate(const KernelSource& source, const Variant& variant);

}  // namespace metalloid::backend::cuda
