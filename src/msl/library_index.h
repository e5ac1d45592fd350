#pragma once

#include <string>
#include <string_view>

#include "msl/program.h"

namespace metalloid::msl {

/// All that scanning a source needs to know of the standard library. It is
/// worked out at build time, since scanning the library takes many times as
/// long as loading a cached kernel.
struct LibraryIndex {
  /// Those that a source may name.
  TemplateNames templates;
  NameSet functions;
};

const LibraryIndex& library_index();

/// The index as text, from the library itself: a letter and a name on each
/// line.
std::string scan_library_index();

/// That text, as the build wrote it. Empty where the build could not run it.
std::string_view built_library_index();

}  // namespace metalloid::msl
