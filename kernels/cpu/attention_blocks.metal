// Attention for many queries on a CPU. Each element of a line is one query's,
// so the softmax needs no sums across a line, and no key is transposed. A
// thread widens KEYS keys at a time, and uses them for all its lines.

#include "cpu/attention_unit.h"

constant constexpr int lines = ROWS / LINE;

// An odd number of lines, so that rows do not crowd into a few of the cache's
// sets.
constant constexpr int key_lines = lines_in(DIM) | 1;
constant constexpr int value_lines = lines_in(VALUE_DIM) | 1;

struct Block {
  Line keys[KEYS][key_lines];
  Line values[KEYS][value_lines];
  long first;
  int count;
  bool has_finite_values;
};

// LINE queries, and what is known of their results.
struct Queries {
  Line q[DIM];
  Line sums[VALUE_DIM];
  Line greatest;
  Line total;
};

inline void load_block(thread Block& block, device const ELEMENT* k,
                       device const ELEMENT* v, constant AttentionJob& job) {
  Line zeros = 0.0f;
  for (int j = 0; j < KEYS && j < block.count; ++j) {
    const long key = block.first + j;
    load_lines<key_lines>(block.keys[j], k + key * job.k.row, job.k.column,
                          DIM);
    load_lines<value_lines>(block.values[j], v + key * job.v.row, job.v.column,
                            VALUE_DIM);
    Line more = 0.0f;
    for (int i = 0; MAY_HIDE && i < lines_in(VALUE_DIM); ++i) {
      more += block.values[j][i] * 0.0f;
    }
    zeros += more;
  }
  block.has_finite_values = total_of(zeros) == 0;
  for (int j = block.count; j < KEYS && j % panel_rows != 0; ++j) {
    for (int i = 0; i < key_lines; ++i) {
      block.keys[j][i] = 0.0f;
    }
  }
}

// `row` is the first of the line's.
inline void hide_keys(thread Line* scores, int count, long first,
                      thread const Unit& unit, int row, device const MASK* mask,
                      constant AttentionJob& job) {
  if (!HAS_MASK && job.end_for(unit.queries[row]) >= first + count) {
    return;
  }
  for (int r = 0; r < LINE; ++r) {
    const int seen =
        int(clamp(job.end_for(unit.queries[row + r]) - first, 0L, long(count)));
    thread float* own = floats_of(scores) + r;
    const long start = start_of(job.mask, unit, row + r);
    for (int j = 0; HAS_MASK && j < seen; ++j) {
      own[j * LINE] =
          masked(own[j * LINE], mask[start + (first + j) * job.mask.column]);
    }
    for (int j = seen; j < count; ++j) {
      own[j * LINE] = -INFINITY;
    }
  }
}

inline void add_values(thread Line* sums, thread Block& block,
                       thread const Line* weights, int count) {
  constexpr int pitch = value_lines * LINE;
  constexpr int rest = VALUE_DIM % panel_rows;
  thread const float* values = floats_of(block.values[0]);
  for (int i = 0; i < VALUE_DIM - rest; i += panel_rows) {
    add_product<panel_rows, 1, pitch>(sums + i, values + i, weights, count);
  }
  if constexpr (rest > 0) {
    add_product<rest == 0 ? 1 : rest, 1, pitch>(
        sums + (VALUE_DIM - rest), values + (VALUE_DIM - rest), weights, count);
  }
}

// A weight of 0 would not keep a hidden NaN or infinity out.
inline void add_seen_values(thread Line* sums, thread Block& block,
                            thread const Line* scores,
                            thread const Line* weights, int count) {
  for (int j = 0; j < count; ++j) {
    for (int i = 0; i < VALUE_DIM; ++i) {
      const Line term = floats_of(block.values[j])[i] * weights[j];
      sums[i] += scores[j] == -INFINITY ? Line(0.0f) : term;
    }
  }
}

inline void attend_to_block(thread Queries& own, thread Block& block,
                            thread const Unit& unit, int row,
                            device const MASK* mask,
                            constant AttentionJob& job) {
  const long seen = job.end_for(unit.queries[row + LINE - 1]) - block.first;
  const int count = int(clamp(seen, 0L, long(min(block.count, KEYS))));
  if (count <= 0) {
    return;
  }
  Line scores[KEYS];
  for (int j = 0; j < count; j += panel_rows) {
    Line some[panel_rows] = {};
    add_product<panel_rows, key_lines * LINE, 1>(some, floats_of(block.keys[j]),
                                                 own.q, DIM);
    UNROLLED for (int i = 0; i < panel_rows; ++i) {
      scores[j + i] = some[i] * job.scale;
    }
  }
  if (MAY_HIDE) {
    hide_keys(scores, count, block.first, unit, row, mask, job);
  }
  Line greatest = own.greatest;
  for (int j = 0; j < count; ++j) {
    greatest = greater(scores[j], greatest);
  }
  Line weights[KEYS];
  Line total = 0.0f;
  for (int j = 0; j < count; ++j) {
    weights[j] = weights_of(scores[j], greatest);
    total += weights[j];
  }
  const Line factor = weights_of(own.greatest, greatest);
  own.greatest = greatest;
  own.total = own.total * factor + total;
  for (int i = 0; i < VALUE_DIM; ++i) {
    own.sums[i] *= factor;
  }
  if (block.has_finite_values) {
    add_values(own.sums, block, weights, count);
  } else {
    add_seen_values(own.sums, block, scores, weights, count);
  }
}

ATTENTION_KERNEL {
  Unit unit;
  find_unit(unit, position, job);
  Queries all[lines];
  const int used = min(lines_in(unit.rows), lines);
  for (int line = 0; line < used; ++line) {
    thread Queries& own = all[line];
    for (int r = 0; r < LINE; ++r) {
      Line query[lines_in(DIM)];
      load_lines<lines_in(DIM)>(
          query, q + start_of(job.q, unit, line * LINE + r), job.q.column, DIM);
      for (int i = 0; i < DIM; ++i) {
        floats_of(own.q)[i * LINE + r] = floats_of(query)[i];
      }
    }
    for (int i = 0; i < VALUE_DIM; ++i) {
      own.sums[i] = 0.0f;
    }
    own.greatest = -INFINITY;
    own.total = 0.0f;
  }

  Block block;
  for (block.first = unit.begin; block.first < unit.end; block.first += KEYS) {
    block.count = int(min(unit.end - block.first, long(KEYS)));
    load_block(block, k + job.k.at(unit.batch, unit.key_head, 0),
               v + job.v.at(unit.batch, unit.key_head, 0), job);
    for (int line = 0; line < used; ++line) {
      attend_to_block(all[line], block, unit, line * LINE, mask, job);
    }
  }

  for (int row = 0; row < ROWS && row < unit.rows; ++row) {
    thread Queries& own = all[row / LINE];
    const int r = row % LINE;
    store_row<LINE>(floats_of(own.sums) + r, floats_of(&own.greatest)[r],
                    floats_of(&own.total)[r], unit, row, out, records, job);
  }
}
