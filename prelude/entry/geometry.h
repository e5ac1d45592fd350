// The shape of a launch. The host includes this file too.
#pragma once

namespace __rt {

using u32 = unsigned;
using u64 = unsigned long long;

struct Triple {
  u64 x, y, z;
};

struct SmallTriple {
  u32 x, y, z;
};

struct Geometry {
  // These two describe the whole launch, not the slice.
  Triple threads;
  Triple groups;
  Triple first_block;
  SmallTriple block_size;
};

}  // namespace __rt
