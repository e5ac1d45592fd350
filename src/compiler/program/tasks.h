#pragma once

#include <string>

#include "compiler/protocol.h"

namespace metalloid::compiler {

/// Reads a Task and its arguments, and returns the encoded result.
std::string perform_task(msl::wire::Reader& request);

}  // namespace metalloid::compiler
