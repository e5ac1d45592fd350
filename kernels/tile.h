// A tile is PACKS packs of PACK elements for each of a team's LANES lanes.
//
// With PEELED, a row starts anywhere. Its packs start at the first aligned
// element, and the elements before and after them are its edges, which the
// lanes of the first tile take one each.
#pragma once

#include "row_kernel.h"

using Elements = Pack<ELEMENT, PACK>;

// The elements from one of a lane's packs to its next.
constant int pack_step = LANES * PACK;

// The columns of a tile that are one lane's.
struct Window {
  ulong column;
  // The lane has pack k if k * LANES is less than this.
  int reach;
  bool has_edge;
  ulong edge_column;

  bool has_pack(int k) const thread {
    return k < WHOLE_PACKS || k * LANES < reach;
  }
};

// Changes no index at which a pack starts, but shows a compiler its alignment.
template <int N = PACK>
inline ulong pack_start(ulong index) {
  return index / N * N;
}

inline uint head_of(ulong row, ulong columns) {
  return PEELED ? (0u - uint(row) * uint(columns)) % PACK : 0u;
}

inline Window window_of(ulong row, ulong columns, ulong tile, uint lane) {
  const uint head = head_of(row, columns);
  const ulong packs = (columns - head) / PACK;
  const ulong first = tile * (PACKS * LANES) + lane;
  const ulong edge = lane < head ? lane : lane + packs * PACK;
  return {head + first * PACK,
          int(min(long(packs - first), long(PACKS * LANES))),
          PEELED && tile == 0 && edge < columns, edge};
}

// A lane's share of one tile of one row.
struct Tile {
  Elements x[PACKS];
  Elements gradient[PACKS];
  Pack<ELEMENT, 1> edge_x;
  Pack<ELEMENT, 1> edge_gradient;
};

inline void load_tile(thread Tile& tile, Buffers buffers, ulong row_start,
                      Window window) {
  const ulong start = pack_start(row_start + window.column);
  UNROLLED for (int k = 0; k < PACKS; ++k) {
    if (window.has_pack(k)) {
      tile.x[k] = load_pack<PACK>(buffers.x + start + k * pack_step);
      if (HAS_GRADIENT) {
        tile.gradient[k] =
            load_pack<PACK>(buffers.gradient + start + k * pack_step);
      }
    }
  }
  if (window.has_edge) {
    const ulong edge = row_start + window.edge_column;
    tile.edge_x = load_pack<1>(buffers.x + edge);
    if (HAS_GRADIENT) {
      tile.edge_gradient = load_pack<1>(buffers.gradient + edge);
    }
  }
}

inline float peak_of(thread const Tile& tile, Window window) {
  float peak = -FLT_MAX;
  UNROLLED for (int k = 0; k < PACKS; ++k) {
    if (window.has_pack(k)) {
      UNROLLED for (int i = 0; i < PACK; ++i) {
        peak = max(peak, tile.x[k].get(i));
      }
    }
  }
  return window.has_edge ? max(peak, tile.edge_x.get(0)) : peak;
}

// Where some of a lane's columns are.
struct Columns {
  ulong first;
  // The number of the lane's pack that they are, or -1 if they are not staged.
  int pack;
};

inline Columns columns_of(Window window, int k) {
  return {window.column + k * pack_step, k};
}

template <int N, bool is_bias>
inline void load_weights(Buffers buffers, Columns columns,
                         thread float* values) {
#if STAGES_WEIGHTS
  if (columns.pack >= 0) {
    const int place = (is_bias && HAS_WEIGHT ? PACKS : 0) + columns.pack;
    const Weights weights = buffers.staged[place * GROUP_SIZE];
    UNROLLED for (int i = 0; i < N; ++i) { values[i] = weights.get(i); }
    return;
  }
#endif
  load_floats<N, !PEELED>(
      (is_bias ? buffers.bias : buffers.weight) + columns.first, values);
}

#if STAGES_WEIGHTS
// Weights as long as a cluster's row do not stay in a core's cache, and to read
// them for each row costs as much as the row.
inline void stage_weights(device const WEIGHT* from, Window window,
                          threadgroup Weights* to) {
  UNROLLED for (int k = 0; k < PACKS; ++k) {
    if (window.has_pack(k)) {
      device const WEIGHT* first = from + columns_of(window, k).first;
      if (PEELED) {
        float values[PACK];
        Weights weights;
        load_floats<PACK, false>(first, values);
        weights.set(values);
        to[k * GROUP_SIZE] = weights;
      } else {
        to[k * GROUP_SIZE] = load_pack<PACK>(first);
      }
    }
  }
}
#endif

template <int N>
inline float4 add_pack(float4 sums, Pack<ELEMENT, N> x,
                       Pack<ELEMENT, N> gradient, Buffers buffers,
                       Columns columns, Frame frame) {
  float weights[N];
  if (HAS_GRADIENT && HAS_WEIGHT) {
    load_weights<N, false>(buffers, columns, weights);
  }
  UNROLLED for (int i = 0; i < N; ++i) {
    const float weighted =
        HAS_GRADIENT ? gradient.get(i) * (HAS_WEIGHT ? weights[i] : 1.0f)
                     : 0.0f;
    sums = Op::add(sums, x.get(i), weighted, frame);
  }
  return sums;
}

template <int N>
inline float4 add_from_memory(float4 sums, Buffers buffers, ulong row_start,
                              ulong column, Frame frame) {
  const ulong start = pack_start<N>(row_start + column);
  const Pack<ELEMENT, N> x = load_pack<N>(buffers.x + start);
  return add_pack<N>(sums, x,
                     HAS_GRADIENT ? load_pack<N>(buffers.gradient + start) : x,
                     buffers, {column, -1}, frame);
}

inline void disguise(thread Tile& tile, uint zero) {
  UNROLLED for (int k = 0; KEEPS_WORDS && k < PACKS; ++k) {
    tile.x[k].disguise(zero);
    tile.gradient[k].disguise(zero);
  }
}

inline float4 sums_of(thread Tile& tile, Buffers buffers, Window window,
                      Frame frame, uint zero) {
  float4 sums = Op::start(Op::needs_peak ? peak_of(tile, window) : 0.0f);
  if (Op::needs_peak) {
    disguise(tile, zero);
  }
  UNROLLED for (int k = 0; k < PACKS; ++k) {
    if (window.has_pack(k)) {
      sums = add_pack<PACK>(sums, tile.x[k], tile.gradient[k], buffers,
                            columns_of(window, k), frame);
    }
  }
  if (window.has_edge) {
    sums = add_pack<1>(sums, tile.edge_x, tile.edge_gradient, buffers,
                       {window.edge_column, -1}, frame);
  }
  return sums;
}

// The same from memory, a pack at a time: for a rare path, which should not
// cost the usual one any registers.
inline float4 sums_again(Buffers buffers, ulong row_start, Window window,
                         Frame frame) {
  float4 sums = Op::identity();
  NOT_UNROLLED for (int k = 0; k < PACKS && window.has_pack(k); ++k) {
    sums = add_from_memory<PACK>(sums, buffers, row_start,
                                 window.column + k * pack_step, frame);
  }
  return window.has_edge ? add_from_memory<1>(sums, buffers, row_start,
                                              window.edge_column, frame)
                         : sums;
}

#if WRITES_ELEMENTS

// A lane's running gradients of the weight and bias. The edge's come last.
struct ColumnSums {
  float weight[PACKS * PACK + 1];
  float bias[PACKS * PACK + 1];
};

template <int N>
inline void apply_to_pack(Op::Factors factors, Pack<ELEMENT, N> x,
                          Pack<ELEMENT, N> gradient, Buffers buffers,
                          device ELEMENT* out, Columns columns, long label,
                          thread ColumnSums& sums, int slot) {
  const ulong column = columns.first;
  float weights[N];
  float biases[N];
  float results[N];
  if (HAS_WEIGHT) {
    load_weights<N, false>(buffers, columns, weights);
  }
  if (HAS_BIAS) {
    load_weights<N, true>(buffers, columns, biases);
  }
  const int label_index = int(min(ulong(label) - column, ulong(N)));
  UNROLLED for (int i = 0; i < N; ++i) {
    const Element element = {x.get(i), HAS_GRADIENT ? gradient.get(i) : 0.0f,
                             HAS_WEIGHT ? weights[i] : 1.0f,
                             HAS_BIAS ? biases[i] : -0.0f,
                             HAS_LABELS && i == label_index};
    results[i] = Op::apply(factors, element);
#if SUMS_WEIGHT
    sums.weight[slot + i] +=
        element.gradient * Op::normalized(factors, element.x);
    sums.bias[slot + i] += element.gradient;
#endif
  }
  store_floats<N, true>(out, results);
}

inline void apply_to_tile(Op::Factors factors, thread const Tile& tile,
                          Buffers buffers, ulong row_start, Window window,
                          long label, thread ColumnSums& sums) {
  device ELEMENT* out = buffers.out + pack_start(row_start + window.column);
  UNROLLED for (int k = 0; k < PACKS; ++k) {
    if (window.has_pack(k)) {
      apply_to_pack<PACK>(factors, tile.x[k], tile.gradient[k], buffers,
                          out + k * pack_step, columns_of(window, k), label,
                          sums, k * PACK);
    }
  }
  if (window.has_edge) {
    apply_to_pack<1>(factors, tile.edge_x, tile.edge_gradient, buffers,
                     buffers.out + row_start + window.edge_column,
                     {window.edge_column, -1}, label, sums, PACKS * PACK);
  }
}

inline void store_column_sums(device COLUMN_SUM* row, Window window,
                              thread const float* sums) {
  UNROLLED for (int k = 0; k < PACKS; ++k) {
    if (window.has_pack(k)) {
      store_floats<PACK, !PEELED>(row + window.column + k * pack_step,
                                  sums + k * PACK);
    }
  }
  if (window.has_edge) {
    row[window.edge_column] = COLUMN_SUM(sums[PACKS * PACK]);
  }
}

#endif
