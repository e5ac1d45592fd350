// Attention for a few queries: it reads each key once for up to four of those
// that share its head. On the CPU it does all the work.
//
// A unit of WIDTH threads, which is a group of 32 or one thread, takes ROWS
// queries and one part of the keys. Within it, a team of LANES shares a key.

#include "attention_job.h"
#include "pack.h"

constant constexpr int teams = WIDTH / LANES;

// Their scores are one float4.
constant constexpr int keys_at_once = 4;

// A lane's packs of a row of `length`. At least one, since an array needs that.
constexpr int packs_of(int length) {
  return length == 0 ? 1 : (length + PACK * LANES - 1) / (PACK * LANES);
}
constant constexpr int key_packs = packs_of(DIM);
constant constexpr int value_packs = packs_of(VALUE_DIM);

// With no neighbours to keep it busy, a thread needs independent sums.
constant constexpr int chains = WIDTH == 1 ? PACK : 1;

inline int column_of(int lane, int index) {
  return (index / PACK * LANES + lane) * PACK + index % PACK;
}

// A lane's share of a row, with zeros past its end.
template <int LENGTH>
struct Share {
  Pack<ELEMENT, PACK> packs[packs_of(LENGTH)];

  void load(device const ELEMENT* row, long stride, int lane,
            bool exists = true) thread {
    UNROLLED for (int i = 0; i < packs_of(LENGTH); ++i) {
      const int column = column_of(lane, i * PACK);
      packs[i] = Pack<ELEMENT, PACK>{};
      if (exists &&
          (packs_of(LENGTH) * PACK * LANES == LENGTH || column < LENGTH)) {
        packs[i] = load_pack<PACK>(row + column * (PACK > 1 ? 1 : stride));
      }
    }
  }
};

// The sum or the greatest over lanes that differ in the bits from FIRST to END.
template <int FIRST, int END, bool is_sum, typename T>
inline T merged(T value) {
#if WIDTH > 1
  UNROLLED for (int bit = FIRST; bit < END; bit *= 2) {
    const T other = simd_shuffle_xor(value, bit);
    value = is_sum ? value + other : max(value, other);
  }
#endif
  return value;
}

struct Row {
  ulong head;
  long query;
  float q[key_packs][PACK];

  float greatest;
  float total;
  float sums[value_packs][PACK];

  float dot(thread const Share<DIM>& key) const thread {
    float partial[chains] = {};
    UNROLLED for (int i = 0; i < key_packs; ++i) {
      UNROLLED for (int e = 0; e < PACK; ++e) {
        partial[e % chains] += q[i][e] * key.packs[i].get(e);
      }
    }
    UNROLLED for (int e = 1; e < chains; ++e) { partial[0] += partial[e]; }
    return partial[0];
  }

  void raise_greatest(float score) thread {
    if (score > greatest) {
      const float factor = weight_of(greatest, score);
      greatest = score;
      total *= factor;
      UNROLLED for (int i = 0; i < value_packs; ++i) {
        UNROLLED for (int e = 0; e < PACK; ++e) { sums[i][e] *= factor; }
      }
    }
  }

  void add(float weight, thread const Share<VALUE_DIM>& value) thread {
    total += weight;
    UNROLLED for (int i = 0; i < value_packs; ++i) {
      UNROLLED for (int e = 0; e < PACK; ++e) {
        sums[i][e] += weight * value.packs[i].get(e);
      }
    }
  }

  void merge_teams() thread {
    raise_greatest(merged<LANES, WIDTH, false>(greatest));
    total = merged<LANES, WIDTH, true>(total);
    UNROLLED for (int i = 0; i < value_packs; ++i) {
      UNROLLED for (int e = 0; e < PACK; ++e) {
        sums[i][e] = merged<LANES, WIDTH, true>(sums[i][e]);
      }
    }
  }
};

// A team's share of a step's keys or values: every `teams`th of the next rows.
template <int LENGTH>
struct Step {
  Share<LENGTH> shares[keys_at_once];

  void load(device const ELEMENT* first, constant View& view, int count,
            int lane) thread {
    UNROLLED for (int j = 0; j < keys_at_once; ++j) {
      shares[j].load(first + j * teams * view.row, view.column, lane,
                     j * teams < count);
    }
  }
};

// Of the team's share of the `count` keys from `first`.
inline float4 scores_of(thread const Row& row, thread const Share<DIM>* keys,
                        device const MASK* mask, constant AttentionJob& job,
                        ulong batch, long first, int count) {
  float4 scores = job.scale * merged<1, LANES, true>(
                                  float4(row.dot(keys[0]), row.dot(keys[1]),
                                         row.dot(keys[2]), row.dot(keys[3])));
  const int seen =
      MAY_HIDE ? int(min(max(job.end_for(row.query) - first, 0L), long(count)))
               : count;
  UNROLLED for (int j = 0; j < keys_at_once; ++j) {
    if (j * teams >= seen) {
      scores[j] = -INFINITY;
    } else if (HAS_MASK) {
      scores[j] =
          masked(scores[j], mask[job.mask.at(batch, row.head, row.query) +
                                 (first + j * teams) * job.mask.column]);
    }
  }
  return scores;
}

inline void add_values(thread Row& row, float4 scores,
                       thread const Share<VALUE_DIM>* values) {
  row.raise_greatest(max(max(scores.x, scores.y), max(scores.z, scores.w)));
  const float4 weights = weight_of(scores, row.greatest);
  UNROLLED for (int j = 0; j < keys_at_once; ++j) {
    if (!MAY_HIDE || scores[j] != -INFINITY) {
      row.add(weights[j], values[j]);
    }
  }
}

inline bool holds_nan(device const ELEMENT* out, constant AttentionJob& job,
                      ulong batch, int member, thread const Row* rows) {
  float found = 0;
  UNROLLED for (int r = 0; r < ROWS; ++r) {
    const long start = job.out.at(batch, rows[r].head, rows[r].query);
    for (int column = member; column < VALUE_DIM; column += WIDTH) {
      found = isnan(float(out[start + column * job.out.column])) ? 1 : found;
    }
  }
  return merged<1, WIDTH, false>(found) != 0;
}

// A part's record is its sums, its greatest score and its total weight.
inline void store(thread const Row& row, constant AttentionJob& job,
                  ulong batch, ulong part, int lane, device ELEMENT* out,
                  device float* records) {
  const ulong head = batch * job.key_heads * job.heads_per_key_head + row.head;
  const ulong record =
      ((head * job.queries + row.query) * job.parts + part) * (VALUE_DIM + 2);
  UNROLLED for (int i = 0; i < value_packs * PACK; ++i) {
    const int column = column_of(lane, i);
    const float sum = row.sums[i / PACK][i % PACK];
    if (column < VALUE_DIM && HAS_PARTS) {
      records[record + column] = sum;
    } else if (column < VALUE_DIM) {
      out[job.out.at(batch, row.head, row.query) + column * job.out.column] =
          ELEMENT(normalized(sum, row.total));
    }
  }
  if (HAS_PARTS && lane == 0) {
    records[record + VALUE_DIM] = row.greatest;
    records[record + VALUE_DIM + 1] = row.total;
  }
}

// With a group for each unit, a compiler can tell that its lanes stay together.
// Room for twelve limits its registers, since the host counts on twelve a core.
#if WIDTH > 1
[[max_total_threads_per_threadgroup(12 * WIDTH)]]
#endif
kernel void attend(device const ELEMENT* q, device const ELEMENT* k,
                   device const ELEMENT* v, device const MASK* mask,
                   device ELEMENT* out, device float* records,
                   constant AttentionJob& job,

#if WIDTH > 1
                   ulong unit [[threadgroup_position_in_grid]],
                   uint index [[thread_index_in_simdgroup]]) {
  const int member = index;
#else
                   ulong unit [[thread_position_in_grid]]) {
  const int member = 0;
#endif
  const int lane = member % LANES;
  const ulong row_count = job.heads_per_key_head * job.queries;
  const ulong blocks = (row_count + ROWS - 1) / ROWS;
  const ulong first_row = unit % blocks * ROWS;
  const ulong part = unit / blocks % job.parts;
  const ulong matrix = unit / blocks / job.parts;
  const ulong key_head = matrix % job.key_heads;
  const ulong batch = matrix / job.key_heads;

  Row rows[ROWS] = {};
  UNROLLED for (int r = 0; r < ROWS; ++r) {
    const ulong row = min(first_row + r, row_count - 1);
    rows[r].head =
        key_head * job.heads_per_key_head + row % job.heads_per_key_head;
    rows[r].query = row / job.heads_per_key_head;
    rows[r].greatest = -INFINITY;
  }
  if (ONLY_MENDS && !holds_nan(out, job, batch, member, rows)) {
    return;
  }
  UNROLLED for (int r = 0; r < ROWS; ++r) {
    Share<DIM> query;
    query.load(q + job.q.at(batch, rows[r].head, rows[r].query), job.q.column,
               lane);
    UNROLLED for (int i = 0; i < key_packs * PACK; ++i) {
      rows[r].q[i / PACK][i % PACK] = query.packs[i / PACK].get(i % PACK);
    }
  }

  const long begin = long(part) * job.keys_per_part;
  const long end =
      min(begin + job.keys_per_part, job.end_for(rows[ROWS - 1].query));
  const int team = member / LANES;
  constexpr long step = teams * keys_at_once;
  k += job.k.at(batch, key_head, begin + team);
  v += job.v.at(batch, key_head, begin + team);

  // Values load while keys are worked on, and the next keys while values are.
  Step<DIM> keys;
  int count = int(clamp(end - begin, 0L, step)) - team;
  keys.load(k, job.k, count, lane);
  for (long first = begin; first < end; first += step) {
    Step<VALUE_DIM> values;
    values.load(v, job.v, count, lane);
    float4 scores[ROWS];
    UNROLLED for (int r = 0; r < ROWS; ++r) {
      scores[r] = scores_of(rows[r], keys.shares, mask, job, batch,
                            first + team, count);
    }
    count = int(clamp(end - first - step, 0L, step)) - team;
    k += step * job.k.row;
    v += step * job.v.row;
    keys.load(k, job.k, count, lane);
    UNROLLED for (int r = 0; r < ROWS; ++r) {
      add_values(rows[r], scores[r], values.shares);
    }
  }
  UNROLLED for (int r = 0; r < ROWS; ++r) {
    rows[r].merge_teams();
    if (member < LANES && first_row + r < row_count) {
      store(rows[r], job, batch, part, lane, out, records);
    }
  }
}
