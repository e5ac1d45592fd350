#pragma once

#include "msl/lower/context.h"

namespace metalloid::msl {

/// The reached part of the source, as C++.
Nodes lower_declarations(const Context& context);

}  // namespace metalloid::msl
