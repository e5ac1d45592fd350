// Attention for a few queries on a CPU. Lines run along a head's dim, and a
// thread reads each key and value once, LINE of them at a time.

#include "cpu/attention_unit.h"

constant constexpr int key_lines = lines_in(DIM);
constant constexpr int value_lines = lines_in(VALUE_DIM);

struct Query {
  Line q[key_lines];
  Line sums[value_lines];

  // Of the present keys.
  Line scores;
  Line weights;

  // It is the sum of its elements.
  Line total;
  float greatest;
};

inline void score_key(thread Query* all, int j, device const ELEMENT* key,
                      constant AttentionJob& job) {
  Line sums[ROWS] = {};
  for (int i = 0; i < key_lines; ++i) {
    const Line line =
        load_line(key + i * LINE * job.k.column, job.k.column, DIM - i * LINE);
    UNROLLED for (int r = 0; r < ROWS; ++r) { sums[r] += all[r].q[i] * line; }
  }
  UNROLLED for (int r = 0; r < ROWS; ++r) {
    floats_of(&all[r].scores)[j] = total_of(sums[r]) * job.scale;
  }
}

// The query sees no more than `seen` of the keys.
inline void weigh_keys(thread Query& own, long seen, device const MASK* mask,
                       constant AttentionJob& job) {
  thread float* scores = floats_of(&own.scores);
  float greatest = own.greatest;
  for (int j = 0; j < LINE; ++j) {
    if (j >= seen) {
      scores[j] = -INFINITY;
    } else if (HAS_MASK) {
      scores[j] = masked(scores[j], mask[j * job.mask.column]);
    }
    greatest = scores[j] > greatest ? scores[j] : greatest;
  }
  if (greatest > own.greatest) {
    const Line factor = weights_of(own.greatest, greatest);
    own.greatest = greatest;
    own.total *= factor;
    for (int i = 0; i < value_lines; ++i) {
      own.sums[i] *= factor;
    }
  }
  own.weights = weights_of(own.scores, greatest);
  own.total += own.weights;
}

inline void add_values(thread Query* all, device const ELEMENT* values,
                       int count, constant AttentionJob& job) {
  for (int i = 0; i < value_lines; ++i) {
    Line sums[ROWS] = {};
    NOT_UNROLLED for (int j = 0; j < count; ++j) {
      const Line line =
          load_line(values + j * job.v.row + i * LINE * job.v.column,
                    job.v.column, VALUE_DIM - i * LINE);
      UNROLLED for (int r = 0; r < ROWS; ++r) {
        if (!MAY_HIDE || floats_of(&all[r].scores)[j] != -INFINITY) {
          sums[r] += floats_of(&all[r].weights)[j] * line;
        }
      }
    }
    UNROLLED for (int r = 0; r < ROWS; ++r) { all[r].sums[i] += sums[r]; }
  }
}

ATTENTION_KERNEL {
  Unit unit;
  find_unit(unit, position, job);
  Query all[ROWS] = {};
  for (int r = 0; r < ROWS; ++r) {
    load_lines<key_lines>(all[r].q, q + start_of(job.q, unit, r), job.q.column,
                          DIM);
    all[r].greatest = -INFINITY;
  }
  for (long first = unit.begin; first < unit.end; first += LINE) {
    const int count = int(min(unit.end - first, long(LINE)));
    NOT_UNROLLED for (int j = 0; j < count; ++j) {
      score_key(all, j, k + job.k.at(unit.batch, unit.key_head, first + j),
                job);
    }
    NOT_UNROLLED for (int r = 0; r < ROWS; ++r) {
      weigh_keys(all[r], min(job.end_for(unit.queries[r]), unit.end) - first,
                 mask + (start_of(job.mask, unit, r) + first * job.mask.column),
                 job);
    }
    add_values(all, v + job.v.at(unit.batch, unit.key_head, first), count, job);
  }
  for (int r = 0; r < ROWS && r < unit.rows; ++r) {
    store_row<1>(floats_of(all[r].sums), all[r].greatest,
                 total_of(all[r].total), unit, r, out, records, job);
  }
}
