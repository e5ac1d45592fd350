// What vector code tells the functions that move memory for it lane by lane.
// The compiler includes this file too.
#pragma once

#include "../entry/geometry.h"

namespace __rt {

// One load or store of a run. Offsets are from the run's address.
struct RunField {
  int offset;
  u32 bytes;
  int guard_offset;
  u32 guard_bytes;

  // What its index has more than the run's.
  long long step;
  u64 site;
};

// Accesses that each lane makes side by side. A lane's address is
//
//   base + offset + pitch * row + scale * (index & index_mask)
struct RunLayout {
  // Which of those terms there are, and where they are found.
  enum Term : u32 {
    own_offsets = 1,
    has_rows = 2,
    has_index = 4,
    own_indices = 8,
    own_site = 16,
  };

  int offsets[32];
  int rows[32];
  int indices[32];

  // Where in the stage each lane's address is mirrored.
  int places[32];
  long long scale;
  long long least_step;
  long long most_step;
  u32 index_mask;

  // Of the first byte that is moved, and of those that are guarded.
  int offset;
  int guard_offset;
  u32 guard_bytes;
  u32 terms;

  // So many fields follow it.
  u32 count;
};

// What changes from call to call. Each thread of the host has one, and the
// bytes that stand in for memory follow it.
struct alignas(64) Stage {
  u64 offsets[32];
  u32 indices[32];
  u64 pitch;
  u64 site;

  // It is added to each of the indices.
  u32 index;
};

}  // namespace __rt
