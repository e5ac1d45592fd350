#pragma once

#include "compiler/source.h"

namespace metalloid::msl {

/// Adds what the environment asks for: Metal's own variables for logging, and
/// METALLOID_DEBUG. A value that means nothing is an ArgumentError.
SourceInput with_switches(SourceInput input);

}  // namespace metalloid::msl
