#pragma once

#include "metalloid/check.h"

namespace metalloid::detail {

/// Adds to what take_check_summary() gives. False in a forked child, which may
/// end without ever printing that.
bool note_check(const CheckReport& report);

}  // namespace metalloid::detail
