#pragma once

// For the project's own layers. Any release may change or remove it.

#include <string>
#include <vector>

#include "metalloid/source.h"

namespace metalloid::detail {

/// The paths of the files that a source's preprocessor found.
std::vector<std::string> included_files(const Source& source);

}  // namespace metalloid::detail
