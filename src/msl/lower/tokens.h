#pragma once

#include "metalloid/source.h"
#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// The last step, which needs no structure: erases address spaces and Metal's
/// attributes, and respells literals, pragmas and a leading `::`.
Nodes lower_tokens(Nodes nodes, Target target);

/// A pragma's text without its blanks: "METALfpcontract(off)".
std::string pragma_words(const Node& pragma);

}  // namespace metalloid::msl
