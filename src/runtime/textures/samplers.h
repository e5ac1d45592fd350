#pragma once

#include <cstdint>

#include "metalloid/argument.h"

namespace metalloid::detail {

/// A Sampler is bound as these bytes, so a sequence can change it as any value.
struct SamplerBytes {
  static constexpr uint32_t usual_mark = 0x9d5a3f71;

  uint32_t state = 0;
  uint32_t mark = usual_mark;
};

/// Whether the argument was made from a Sampler.
bool holds_sampler(const Argument& argument);

}  // namespace metalloid::detail
