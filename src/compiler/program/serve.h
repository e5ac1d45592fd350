#pragma once

#include <string>

namespace metalloid::compiler {

/// Leaves a worker behind that answers the host's requests on the standard
/// input, and exits. `identity` is what the host takes this program to be.
[[noreturn]] void serve(const std::string& identity, int host);

}  // namespace metalloid::compiler
