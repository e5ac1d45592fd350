#pragma once

#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// Rewrites each `*(T*)object->member` and `*(T*)object.member` in lowered
/// code. Formats with odd block sizes read a `uchar[4]` as a `uint` this way,
/// at addresses where CUDA's own load would fault.
void loosen_member_casts(Nodes& nodes);

}  // namespace metalloid::msl
