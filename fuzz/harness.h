#pragma once

#include <string_view>

namespace metalloid::fuzz {

/// Each target defines these. The working folder is the target's own.
void set_up();
void try_input(std::string_view bytes);

/// Ends the run with a finding unless the claim holds.
void require(bool holds, const char* claim);

}  // namespace metalloid::fuzz
