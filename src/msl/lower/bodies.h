#pragma once

#include "msl/lower/context.h"

namespace metalloid::msl {

/// Lowers the braces of a function or lambda.
Node lower_body(const Node& body, const Scope& scope);

}  // namespace metalloid::msl
