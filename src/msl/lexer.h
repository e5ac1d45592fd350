#pragma once

#include <string_view>
#include <vector>

#include "msl/token.h"

namespace metalloid::msl {

/// Splits short generated text into tokens, without preprocessing it. Every
/// token is given `location`, and points into `text`, which must outlive it.
std::vector<Token> tokenize(std::string_view text, Location location);

}  // namespace metalloid::msl
