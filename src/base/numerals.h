#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace metalloid {

/// "6,144".
std::string with_commas(uint64_t number);

/// "1 thread", "6,144 threads". The noun's plural must end in a plain s.
std::string count_of(uint64_t number, std::string_view noun);

/// The whole text as a number, if it is digits only and fits.
std::optional<uint64_t> parse_unsigned(std::string_view text, int base = 10);

}  // namespace metalloid
