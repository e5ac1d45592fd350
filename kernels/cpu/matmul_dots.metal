// A product on a CPU of a few rows or columns, where both operands have their
// terms side by side. Lines run along the terms, so nothing is transposed.

#include "cpu/lines.h"
#include "product_job.h"

using Sums = Line[TILE_ROWS][TILE_COLUMNS];

// Past an edge the last row or column is read again, which needs no branch.
inline void add_terms(thread Sums& sums, device const ELEMENT* a,
                      device const ELEMENT* b, long count, TilePlace place,
                      constant ProductJob& job) {
  UNROLLED for (int i = 0; i < TILE_ROWS; ++i) {
    const long row = place.at.a + min(i, place.rows - 1) * job.rows.a;
    const Line left = load_line(a + row, 1, count);
    UNROLLED for (int j = 0; j < TILE_COLUMNS; ++j) {
      const long column =
          place.at.b + min(j, place.columns - 1) * job.columns.b;
      sums[i][j] += left * load_line(b + column, 1, count);
    }
  }
}

[[max_total_threads_per_threadgroup(1)]] kernel void multiply(
    device const ELEMENT* a, device const ELEMENT* b, device RESULT* out,
    constant ProductJob& job, constant Axis* batch,
    ulong tile [[thread_position_in_grid]]) {
  const TilePlace place =
      place_of_tile<TILE_ROWS, TILE_COLUMNS>(job, batch, tile);
  Sums sums = {};
  const ulong rest = job.depth.length % LINE;
  for (ulong first = 0; first < job.depth.length - rest; first += LINE) {
    add_terms(sums, a + first, b + first, LINE, place, job);
  }
  if (rest != 0) {
    const ulong first = job.depth.length - rest;
    add_terms(sums, a + first, b + first, long(rest), place, job);
  }
  UNROLLED for (int i = 0; i < TILE_ROWS; ++i) {
    UNROLLED for (int j = 0; j < TILE_COLUMNS; ++j) {
      if (i < place.rows && j < place.columns) {
        out[place.at.out + i * job.rows.out + j * job.columns.out] =
            RESULT(total_of(sums[i][j]));
      }
    }
  }
}
