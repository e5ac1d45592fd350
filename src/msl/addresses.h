#pragma once

#include "msl/reach.h"

// A kernel that reads addresses from a buffer can reach memory that is no
// argument, or reach one argument through another.

namespace metalloid::msl {

/// Whether the parameter's type has a pointer beside its own, in the aliases
/// and the data members that it is made of.
bool holds_addresses(NodeSpan parameter, const Program& program);

/// The same for a 64-bit integer.
bool holds_wide_integers(NodeSpan parameter, const Program& program);

/// Whether the reached code casts such an integer to a pointer to device or
/// constant memory. One that was itself cast from a pointer does not count.
bool casts_integer_to_address(const Reach& reach, const Program& program);

}  // namespace metalloid::msl
