#pragma once

#include "check/rewrite/tokens.h"

namespace metalloid::check::rewrite {

/// Routes the sums, products and subscripts of a statement through
/// prelude/check/arithmetic.h.
void follow_arithmetic(std::vector<Token>& tokens, size_t start, size_t end);

}  // namespace metalloid::check::rewrite
