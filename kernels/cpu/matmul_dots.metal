// A product on a CPU of a few rows or columns, where both operands have their
// terms side by side. Lines run along the terms, so nothing is transposed.

#include "cpu/lines.h"
#include "product_job.h"

// Past an edge the last row or column is read again, which needs no branch.
[[max_total_threads_per_threadgroup(1)]] kernel void multiply(
    device const ELEMENT* a, device const ELEMENT* b, device RESULT* out,
    constant ProductJob& job, constant Axis* batch,
    ulong tile [[thread_position_in_grid]]) {
  const TilePlace place =
      place_of_tile<TILE_ROWS, TILE_COLUMNS>(job, batch, tile);
  device const ELEMENT* rows[TILE_ROWS];
  device const ELEMENT* columns[TILE_COLUMNS];
  UNROLLED for (int i = 0; i < TILE_ROWS; ++i) {
    rows[i] = a + (place.at.a + min(i, place.rows - 1) * job.rows.a);
  }
  UNROLLED for (int j = 0; j < TILE_COLUMNS; ++j) {
    columns[j] = b + (place.at.b + min(j, place.columns - 1) * job.columns.b);
  }
  Line sums[TILE_ROWS][TILE_COLUMNS] = {};
  const auto add_terms = [&](ulong first, long count) {
    UNROLLED for (int i = 0; i < TILE_ROWS; ++i) {
      const Line left = load_line(rows[i] + first, 1, count);
      UNROLLED for (int j = 0; j < TILE_COLUMNS; ++j) {
        sums[i][j] += left * load_line(columns[j] + first, 1, count);
      }
    }
  };
  const ulong rest = job.depth.length % LINE;
  for (ulong first = 0; first < job.depth.length - rest; first += LINE) {
    add_terms(first, LINE);
  }
  if (rest != 0) {
    add_terms(job.depth.length - rest, long(rest));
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
