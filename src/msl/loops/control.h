#pragma once

#include "msl/loops/region.h"

namespace metalloid::msl::loops {

/// The statements of a kernel that runs a whole crew: the branches and loops of
/// the group, around the loops over its threads.
Nodes write_control(const Body& body, RegionWriter& regions);

}  // namespace metalloid::msl::loops
