// A product in which each thread makes a tile on its own: for the CPU, and for
// matrices that are too small to share out.

#include "pack.h"
#include "product_job.h"

// A row of the tile is in lines, each of which a CPU holds in one register.
#if TILE_COLUMNS == 1
using Line = float;
#else
using Line = float4;
#endif
constant constexpr int line_length = sizeof(Line) / sizeof(float);
constant constexpr int lines = TILE_COLUMNS / line_length;

using Sums = Line[TILE_ROWS][lines];

inline thread float& element(thread Line* row, int column) {
  return ((thread float*)row)[column];
}

// Past an edge the last row or column is read again, which needs no branch.
template <bool is_dense>
inline void add_terms(device const ELEMENT* a, device const ELEMENT* b,
                      constant ProductJob& job, TilePlace place, long count,
                      thread Sums& totals) {
  Sums sums = {};
  for (long k = 0; k < count; ++k) {
    Line right[lines];
    UNROLLED for (int j = 0; j < TILE_COLUMNS; ++j) {
      const long at = is_dense ? j : min(j, place.columns - 1) * job.columns.b;
      element(right, j) = float(b[k * job.depth.b + at]);
    }
    UNROLLED for (int i = 0; i < TILE_ROWS; ++i) {
      const float left =
          float(a[k * job.depth.a + min(i, place.rows - 1) * job.rows.a]);
      UNROLLED for (int j = 0; j < lines; ++j) {
        sums[i][j] += left * right[j];
      }
    }
  }
  UNROLLED for (int i = 0; i < TILE_ROWS; ++i) {
    UNROLLED for (int j = 0; j < lines; ++j) { totals[i][j] += sums[i][j]; }
  }
}

kernel void multiply(device const ELEMENT* a, device const ELEMENT* b,
                     device RESULT* out, constant ProductJob& job,
                     constant Axis* batch,
                     ulong tile [[thread_position_in_grid]]) {
  constexpr ulong run_length = 256;
  TilePlace place = place_of_tile<TILE_ROWS, TILE_COLUMNS>(job, batch, tile);
  Sums totals = {};
  for (ulong first = 0; first < job.depth.length; first += run_length) {
    const long count = long(min(job.depth.length - first, run_length));
    if (place.columns == TILE_COLUMNS && job.columns.b == 1) {
      add_terms<true>(a + place.at.a, b + place.at.b, job, place, count,
                      totals);
    } else {
      add_terms<false>(a + place.at.a, b + place.at.b, job, place, count,
                       totals);
    }
    place.at.step(job.depth, run_length);
  }
  for (int i = 0; i < place.rows; ++i) {
    for (int j = 0; j < place.columns; ++j) {
      out[place.at.out + i * job.rows.out + j * job.columns.out] =
          RESULT(element(totals[i], j));
    }
  }
}
