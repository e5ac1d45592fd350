#pragma once

#include "check/rewrite/tokens.h"

namespace metalloid::check::rewrite {

/// Routes the accesses of a statement through prelude/check/accesses.h.
void follow_accesses(std::vector<Token>& tokens, size_t start, size_t end);

}  // namespace metalloid::check::rewrite
