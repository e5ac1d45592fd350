#pragma once

#include "msl/entry.h"
#include "msl/reach.h"

namespace metalloid::msl {

/// Sets `may_lose_const` on each device parameter whose const a cast in the
/// reached code could remove. Real kernels write their results that way.
void note_const_casts(const Reach& reach, const Declaration& kernel,
                      std::vector<EntryParameter>& parameters);

}  // namespace metalloid::msl
