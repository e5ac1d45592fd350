#pragma once

#include "metalloid/plan.h"
#include "prelude/entry/geometry.h"

namespace metalloid::backend {

inline __rt::Triple triple_of(const Size3& size) {
  return {size.x, size.y, size.z};
}

inline __rt::Geometry geometry_of(const Plan& plan, const Slice& slice) {
  return {triple_of(plan.threads),
          triple_of(plan.groups),
          triple_of(slice.first_block),
          {static_cast<uint32_t>(plan.block_size.x),
           static_cast<uint32_t>(plan.block_size.y),
           static_cast<uint32_t>(plan.block_size.z)}};
}

}  // namespace metalloid::backend
