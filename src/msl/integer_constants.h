#pragma once

#include <cstdint>
#include <optional>

#include "msl/program.h"

namespace metalloid::msl {

/// The value of an attribute's index: sums and products of literals, constants
/// and enumerators. Nothing for any other expression, or for a name that
/// has several values.
std::optional<uint32_t> evaluate_index(NodeSpan expression,
                                       const Program& program);

}  // namespace metalloid::msl
