// What a CPU's kernels of attention share. A thread takes up to ROWS queries
// that have the same key head, and one part of the keys.
#pragma once

#include "attention_job.h"
#include "cpu/lines.h"

#define ATTENTION_KERNEL                                                     \
  [[max_total_threads_per_threadgroup(1)]] kernel void attend(               \
      device const ELEMENT* q, device const ELEMENT* k,                      \
      device const ELEMENT* v, device const MASK* mask, device ELEMENT* out, \
      device float* records, constant AttentionJob& job,                     \
      ulong position [[thread_position_in_grid]])

struct Unit {
  ulong batch;
  ulong key_head;
  ulong part;
  int rows;

  // Rows past the last repeat it.
  ulong heads[ROWS];
  long queries[ROWS];

  // The keys that any row sees.
  long begin;
  long end;
};

inline void find_unit(thread Unit& unit, ulong position,
                      constant AttentionJob& job) {
  const ulong row_count = job.heads_per_key_head * job.queries;
  const ulong blocks = (row_count + ROWS - 1) / ROWS;
  // Under a causal mask the last queries take longest, so they go first.
  const ulong first_row = (blocks - 1 - position % blocks) * ROWS;
  const ulong matrix = position / blocks / job.parts;
  unit.batch = matrix / job.key_heads;
  unit.key_head = matrix % job.key_heads;
  unit.part = position / blocks % job.parts;
  unit.rows = int(min(row_count - first_row, ulong(ROWS)));
  for (int r = 0; r < ROWS; ++r) {
    const ulong row = min(first_row + r, row_count - 1);
    unit.heads[r] =
        unit.key_head * job.heads_per_key_head + row % job.heads_per_key_head;
    unit.queries[r] = row / job.heads_per_key_head;
  }
  unit.begin = long(unit.part) * job.keys_per_part;
  unit.end =
      min(unit.begin + job.keys_per_part, job.end_for(unit.queries[ROWS - 1]));
}

inline long start_of(constant View& view, thread const Unit& unit, int row) {
  return view.at(unit.batch, unit.heads[row], unit.queries[row]);
}

// A NaN is passed over here, and reaches the result through the weights.
inline Line greater(Line scores, Line greatest) {
  return scores > greatest ? scores : greatest;
}

// weight_of() for lines, to 2e-7. What would be subnormal is 0.
inline Line weights_of(Line scores, Line greatest) {
  constexpr float rounder = 0x1.8p23f;
  constexpr float ln2 = M_LN2_F;
  const Line power =
      (scores - (greatest == -INFINITY ? Line(0.0f) : greatest)) * M_LOG2E_F;
  const Line rounded = power + rounder;
  const Line rest = power - (rounded - rounder);
  // The series of 2^rest.
  Line sum = ln2 * ln2 * ln2 * ln2 * ln2 * ln2 / 720;
  sum = sum * rest + ln2 * ln2 * ln2 * ln2 * ln2 / 120;
  sum = sum * rest + ln2 * ln2 * ln2 * ln2 / 24;
  sum = sum * rest + ln2 * ln2 * ln2 / 6;
  sum = sum * rest + ln2 * ln2 / 2;
  sum = sum * rest + ln2;
  sum = sum * rest + 1.0f;
  const LineOf<uint> scale = (__builtin_bit_cast(LineOf<uint>, rounded) + 127)
                             << 23;
  return power < -125.0f ? Line(0.0f) : sum * __builtin_bit_cast(Line, scale);
}

// A row's sums are `pitch` apart. A part leaves a record, as in
// attention_rows.metal.
template <int pitch>
inline void store_row(thread const float* sums, float greatest, float total,
                      thread const Unit& unit, int row, device ELEMENT* out,
                      device float* records, constant AttentionJob& job) {
  if (job.parts == 1) {
    out += start_of(job.out, unit, row);
    for (int column = 0; column < VALUE_DIM; ++column) {
      out[column * job.out.column] =
          ELEMENT(normalized(sums[column * pitch], total));
    }
    return;
  }
  const ulong head =
      unit.batch * job.key_heads * job.heads_per_key_head + unit.heads[row];
  records +=
      ((head * job.queries + unit.queries[row]) * job.parts + unit.part) *
      (VALUE_DIM + 2);
  for (int column = 0; column < VALUE_DIM; ++column) {
    records[column] = sums[column * pitch];
  }
  records[VALUE_DIM] = greatest;
  records[VALUE_DIM + 1] = total;
}
