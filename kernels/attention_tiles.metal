// Attention for many queries, from simdgroup matrices. A group takes the
// queries of one head that its SIMD groups hold, and passes over the keys KEYS
// at a time, with a running softmax.
//
// A hidden key's weight is 0, which a NaN among its values survives. So
// attention_rows.metal goes over any such result again.

#include "attention_job.h"
#include "staging.h"

#define GROUP_SIZE (SIMD_GROUPS * 32)

// Counts of 8x8 matrices.
constant constexpr int query_tiles = SIMD_QUERIES / 8;
constant constexpr int key_tiles = KEYS / 8;
constant constexpr int dim_tiles = (DIM + 7) / 8;
constant constexpr int value_tiles = (VALUE_DIM + 7) / 8;

using Matrix = simdgroup_matrix<ELEMENT, 8, 8>;
using Keys = Staging<ELEMENT, KEYS, dim_tiles * 8, PACK, GROUP_SIZE>;
using Values = Staging<ELEMENT, KEYS, value_tiles * 8, PACK, GROUP_SIZE>;

// The host keeps the count of keys within an int.
inline int end_for(constant AttentionJob& job, long query) {
  return int(MAY_HIDE ? max(job.end_for(query), 0L) : job.keys);
}

// Over the lanes that have the same columns.
inline float2 column_max(float2 x) {
  x = max(x, simd_shuffle_xor(x, 2));
  x = max(x, simd_shuffle_xor(x, 4));
  return max(x, simd_shuffle_xor(x, 16));
}

inline float2 column_sum(float2 x) {
  x += simd_shuffle_xor(x, 2);
  x += simd_shuffle_xor(x, 4);
  return x + simd_shuffle_xor(x, 16);
}

// Which of a head's queries a lane works on: `first` and the next. Past the
// last query, that one is repeated.
struct Place {
  ulong batch, head;
  long first;
  int row;

  long query(constant AttentionJob& job, int which) const thread {
    return min(first + which, job.queries - 1);
  }
};

// Eight queries, one to a column. That makes the keys and values the left
// operands of the products, which tensor cores take with less shuffling.
struct Queries {
  Matrix q[dim_tiles];
  simdgroup_float8x8 scores[key_tiles];
  Matrix weights[key_tiles];
  simdgroup_float8x8 sums[value_tiles];
  float2 greatest;
  float2 total;

  void start(device const ELEMENT* from, constant AttentionJob& job,
             Place at) thread {
    UNROLLED for (int e = 0; e < 2; ++e) {
      const long start = job.q.at(at.batch, at.head, at.query(job, e));
      UNROLLED for (int d = 0; d < dim_tiles; ++d) {
        const int column = 8 * d + at.row;
        q[d].thread_elements()[e] =
            column < DIM ? from[start + column * job.q.column] : ELEMENT(0);
      }
    }
    UNROLLED for (int d = 0; d < value_tiles; ++d) {
      sums[d] = make_filled_simdgroup_matrix<float, 8, 8>(0);
    }
    greatest = -INFINITY;
    total = 0;
  }

  // From the scores of the keys from `first_key`.
  void weigh(device const MASK* mask, constant AttentionJob& job, Place at,
             int first_key) thread {
    float score[key_tiles][2];
    float2 raised = greatest;
    UNROLLED for (int e = 0; e < 2; ++e) {
      const long query = at.query(job, e);
      const int seen = end_for(job, query) - first_key;
      UNROLLED for (int j = 0; j < key_tiles; ++j) {
        const int key = 8 * j + at.row;
        score[j][e] = job.scale * scores[j].thread_elements()[e];
        if (key >= seen) {
          score[j][e] = -INFINITY;
        } else if (HAS_MASK) {
          score[j][e] =
              masked(score[j][e], mask[job.mask.at(at.batch, at.head, query) +
                                       (first_key + key) * job.mask.column]);
        }
        raised[e] = max(raised[e], score[j][e]);
      }
    }
    raised = column_max(raised);
    UNROLLED for (int e = 0; e < 2; ++e) {
      const float factor = weight_of(greatest[e], raised[e]);
      total[e] *= factor;
      UNROLLED for (int d = 0; d < value_tiles; ++d) {
        sums[d].thread_elements()[e] *= factor;
      }
    }
    UNROLLED for (int j = 0; j < key_tiles; ++j) {
      // The total is of the rounded weights, so that they still add up to 1.
      const vec<ELEMENT, 2> weight(float2(weight_of(score[j][0], raised[0]),
                                          weight_of(score[j][1], raised[1])));
      weights[j].thread_elements()[0] = weight.x;
      weights[j].thread_elements()[1] = weight.y;
      total += float2(weight);
    }
    greatest = raised;
  }

  void finish(device ELEMENT* out, constant AttentionJob& job,
              Place at) thread {
    total = column_sum(total);
    UNROLLED for (int e = 0; e < 2; ++e) {
      const long start = job.out.at(at.batch, at.head, at.query(job, e));
      const float factor = normalized(1, total[e]);
      UNROLLED for (int d = 0; d < value_tiles; ++d) {
        const int column = 8 * d + at.row;
        if (at.first + e < job.queries && column < VALUE_DIM) {
          out[start + column * job.out.column] =
              ELEMENT(sums[d].thread_elements()[e] * factor);
        }
      }
    }
  }
};

inline void find_scores(threadgroup const ELEMENT* keys, thread Queries* held) {
  UNROLLED for (int i = 0; i < query_tiles * key_tiles; ++i) {
    held[i / key_tiles].scores[i % key_tiles] =
        make_filled_simdgroup_matrix<float, 8, 8>(0);
  }
  UNROLLED for (int d = 0; d < dim_tiles; ++d) {
    UNROLLED for (int j = 0; j < key_tiles; ++j) {
      Matrix key;
      simdgroup_load(key, keys, Keys::pitch, ulong2(8 * d, 8 * j));
      UNROLLED for (int i = 0; i < query_tiles; ++i) {
        simdgroup_multiply_accumulate(held[i].scores[j], key, held[i].q[d],
                                      held[i].scores[j]);
      }
    }
  }
}

inline void add_values(threadgroup const ELEMENT* values,
                       thread Queries* held) {
  UNROLLED for (int j = 0; j < key_tiles; ++j) {
    UNROLLED for (int d = 0; d < value_tiles; ++d) {
      Matrix value;
      simdgroup_load(value, values, Values::pitch, ulong2(8 * d, 8 * j), true);
      UNROLLED for (int i = 0; i < query_tiles; ++i) {
        simdgroup_multiply_accumulate(held[i].sums[d], value,
                                      held[i].weights[j], held[i].sums[d]);
      }
    }
  }
}

[[max_total_threads_per_threadgroup(GROUP_SIZE)]]
kernel void attend(device const ELEMENT* q, device const ELEMENT* k,
                   device const ELEMENT* v, device const MASK* mask,
                   device ELEMENT* out, constant AttentionJob& job,
                   ulong group [[threadgroup_position_in_grid]],
                   uint simd [[simdgroup_index_in_threadgroup]],
                   uint lane [[thread_index_in_simdgroup]]) {
  threadgroup Keys::Unit key_block[Keys::units];
  threadgroup Values::Unit value_block[Values::units];

  // The last queries go first, since under a causal mask they take longest.
  constexpr long block_size = SIMD_GROUPS * SIMD_QUERIES;
  const ulong blocks = (job.queries + block_size - 1) / block_size;
  const long first_query = long(blocks - 1 - group % blocks) * block_size;
  const ulong heads = job.key_heads * job.heads_per_key_head;
  const ulong head = group / blocks % heads;
  const ulong batch = group / blocks / heads;
  const int end = end_for(job, min(first_query + block_size, job.queries) - 1);
  const uint rank = rank_of_thread(simd, lane);
  k += job.k.at(batch, head / job.heads_per_key_head, 0);
  v += job.v.at(batch, head / job.heads_per_key_head, 0);

  Place places[query_tiles];
  Queries held[query_tiles];
  UNROLLED for (int i = 0; i < query_tiles; ++i) {
    places[i] = {
        batch, head,
        first_query + simd * SIMD_QUERIES + 8 * i + column_of_lane(lane),
        row_of_lane(lane)};
    held[i].start(q, job, places[i]);
  }
  Keys keys;
  keys.fetch(k, job.k.row, job.k.column, min(end, KEYS), DIM, rank);
  for (int first = 0; first < end; first += KEYS) {
    keys.store(key_block, rank);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    Values values;
    values.fetch(v, job.v.row, job.v.column, min(end - first, KEYS), VALUE_DIM,
                 rank);
    find_scores((threadgroup const ELEMENT*)key_block, held);
    values.store(value_block, rank);
    UNROLLED for (int i = 0; i < query_tiles; ++i) {
      held[i].weigh(mask, job, places[i], first);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    k += KEYS * job.k.row;
    v += KEYS * job.v.row;
    keys.fetch(k, job.k.row, job.k.column, min(end - first - KEYS, KEYS), DIM,
               rank);
    add_values((threadgroup const ELEMENT*)value_block, held);
  }
  UNROLLED for (int i = 0; i < query_tiles; ++i) {
    held[i].finish(out, job, places[i]);
  }
}
