#pragma once

#include "msl/preprocess/macro.h"

namespace metalloid::msl::pp {

/// The value of an `#if` expression whose macros and `defined` are resolved.
bool evaluate_condition(TokenSpan tokens, Location location,
                        const Output& output);

/// The answer to a query such as `__has_builtin(name)`: true only for what
/// works on every back end.
bool has_capability(std::string_view query, std::string_view name);

}  // namespace metalloid::msl::pp
