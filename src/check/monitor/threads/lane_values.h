#pragma once

#include <cstdint>

#include "prelude/check/interface.h"
#include "prelude/cpu/lane.h"

namespace metalloid::check {

/// Gives each active lane the shadow of its result in a collective that touches
/// no memory, from the shadows that the lanes have sent. What a lane reads of
/// an inactive one is left to the caller.
void pass_shadows(const __rt::Lane* lanes, uint32_t active,
                  __rt::LaneShadows* shadows);

/// The lane that a shuffle reads.
inline uint32_t source_of(const __rt::Lane& lane) {
  return static_cast<uint32_t>(lane.value >> 32) % 32;
}

}  // namespace metalloid::check
