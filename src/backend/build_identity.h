#pragma once

#include <string_view>

namespace metalloid::backend {

/// A hash, taken at build time, of the prelude and of all our own code that has
/// a part in what a compiler is given.
std::string_view build_identity();

}  // namespace metalloid::backend
