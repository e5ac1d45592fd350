#pragma once

#include <optional>
#include <vector>

#include "compiler/source.h"

namespace metalloid::msl {

/// The lookups with a hash in place of each file's bytes, for storing.
std::vector<PathLookup> digest_of(std::vector<PathLookup> lookups);

/// Looks at each path of a digest again. If every answer is the same, the
/// preprocessor would do the same, and this gives the whole lookups back.
std::optional<std::vector<PathLookup>> repeat_lookups(
    std::vector<PathLookup> digest);

}  // namespace metalloid::msl
