#pragma once

#include <string_view>

namespace metalloid::backend {

/// A hash, taken at build time, of the library's code that asks for binaries
/// and loads them. The compiler program has an identity of its own.
std::string_view build_identity();

}  // namespace metalloid::backend
