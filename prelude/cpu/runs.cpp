// Moves the bytes of each active lane between memory and a stage, where vector
// code can treat them as if every lane were active and within its array.
#include "runs.h"

#include "lane.h"

using namespace __rt;

extern "C" {

void __cpu_note_fault(Faults* faults, u64 site, u64 offset, u64 size, u64 x,
                      u64 y, u64 z);

// `index` is the thread's in its group.
__attribute__((noinline, cold)) void __cpu_lane_fault(const Team& team,
                                                      u32 index, u64 site,
                                                      u64 offset, u64 size) {
  const GroupPlace& group = team.group;
  const SmallTriple local = local_at(group.size, index);
  __cpu_note_fault(team.work.faults, site, offset, size,
                   group.origin.x + local.x, group.origin.y + local.y,
                   group.origin.z + local.z);
}

// For a lane whose run leaves its array, or whose index wraps within the run.
// `address` lacks the term of the index.
__attribute__((noinline, cold)) void __cpu_move_fields(
    Stage& stage, const RunLayout& run, const Team& team, u32 thread, u32 lane,
    u64 address, u32 index, u64 start, u64 size, u32 is_write) {
  const auto* fields = reinterpret_cast<const RunField*>(&run + 1);
  char* place = reinterpret_cast<char*>(&stage + 1) + run.places[lane];
#pragma nounroll
  for (u32 number = 0; number < run.count; ++number) {
    const RunField& field = fields[number];
    const u64 origin =
        address +
        run.scale * (((index + field.step) & run.index_mask) - field.step);
    const u64 offset = origin + field.guard_offset - start;
    const bool fits =
        field.guard_bytes <= size && offset <= size - field.guard_bytes;
    if (!fits) {
      __cpu_lane_fault(
          team, thread,
          (run.terms & RunLayout::own_site) != 0 ? stage.site : field.site,
          offset, size);
    }
#pragma nounroll
    for (int at = field.offset; at < field.offset + int(field.bytes); ++at) {
      auto* memory = reinterpret_cast<volatile char*>(origin + at);
      if (is_write == 0) {
        place[at] = origin + at - start < size ? *memory : 0;
      } else if (fits) {
        *memory = place[at];
      }
    }
  }
}

// The compiler makes a copy for each value of the last three.
void __cpu_move_lanes(Stage& stage, const RunLayout& run, const Team& team,
                      u32 first_thread, u32 lanes, u64 base, u64 start,
                      u64 size, u32 is_write, u32 terms, u64 bytes) {
  const u64 limit = run.guard_bytes <= size ? size - run.guard_bytes + 1 : 0;
  const u64 bias = run.guard_offset - start;
  const u64 room = run.index_mask - (run.most_step - run.least_step);
  const long long offset = run.offset;
  char* places = reinterpret_cast<char*>(&stage + 1) + offset;
#pragma nounroll
  do {
    const u32 lane = __builtin_ctz(lanes);
    u64 rest =
        base + ((terms & RunLayout::own_offsets) != 0 ? stage.offsets[lane]
                                                      : u64(run.offsets[lane]));
    if ((terms & RunLayout::has_rows) != 0) {
      rest += stage.pitch * run.rows[lane];
    }
    u64 address = rest;
    u32 index = 0;
    bool wraps = false;
    if ((terms & RunLayout::has_index) != 0) {
      index = stage.index + ((terms & RunLayout::own_indices) != 0
                                 ? stage.indices[lane]
                                 : run.indices[lane]);
      const u64 least = (index + run.least_step) & run.index_mask;
      address += run.scale * (least - run.least_step);
      wraps = least > room;
    }
    char* place = places + run.places[lane];
    char* memory = reinterpret_cast<char*>(address + offset);
    if (__builtin_expect(wraps || address + bias >= limit, 0)) {
      __cpu_move_fields(stage, run, team, first_thread + lane, lane, rest,
                        index, start, size, is_write);
    } else if (is_write != 0) {
      __builtin_memcpy(memory, place, bytes);
    } else {
      __builtin_memcpy(place, memory, bytes);
    }
    lanes &= lanes - 1;
  } while (lanes != 0);
}

}  // extern "C"
