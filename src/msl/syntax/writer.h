#pragma once

#include <span>
#include <string>

#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// The nodes as source, with `#line` so that each token keeps its place.
std::string write_source(NodeSpan nodes, std::span<const std::string> files);

/// The nodes on one line, spaced as they were.
std::string to_text(NodeSpan nodes);

/// The same for any two lists that differ only in spacing.
std::string canonical_text(NodeSpan nodes);

}  // namespace metalloid::msl
