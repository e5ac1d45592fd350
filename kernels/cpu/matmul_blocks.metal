// A product on a CPU. A thread makes a tile, from blocks of TILE_DEPTH terms
// that it has widened and laid out in the order of their use.

#include "cpu/lines.h"
#include "product_job.h"

constant constexpr int lines = TILE_COLUMNS / LINE;

// An odd number of lines, so that rows do not crowd into a few of the cache's
// sets.
constant constexpr int left_lines = lines_in(TILE_DEPTH) | 1;

using Left = Line[TILE_ROWS][left_lines];
using Right = Line[lines][TILE_DEPTH];

// Rows past the last are zeros, to the end of their panel.
inline void load_left(thread Left& left, device const ELEMENT* a, int rows,
                      int terms, constant ProductJob& job) {
  for (int i = 0; i < rows; ++i) {
    load_lines<left_lines>(left[i], a + i * job.rows.a, job.depth.a, terms);
  }
  for (int i = rows; i < TILE_ROWS && i % panel_rows != 0; ++i) {
    for (int k = 0; k < left_lines; ++k) {
      left[i][k] = 0.0f;
    }
  }
}

inline void load_right(thread Right& right, device const ELEMENT* b,
                       int columns, int terms, constant ProductJob& job) {
  if (job.depth.b != 1) {
    for (int k = 0; k < terms; ++k) {
      for (int j = 0; j < lines && j * LINE < columns; ++j) {
        right[j][k] = load_line(b + k * job.depth.b + j * LINE * job.columns.b,
                                job.columns.b, columns - j * LINE);
      }
    }
    return;
  }
  // Past the edge the last column is read again.
  for (int j = 0; j < lines_in(columns) * LINE; ++j) {
    Line column[lines_in(TILE_DEPTH)];
    load_lines<lines_in(TILE_DEPTH)>(
        column, b + min(j, columns - 1) * job.columns.b, 1, terms);
    thread float* to = floats_of(right[j / LINE]) + j % LINE;
    for (int k = 0; k < terms; ++k) {
      to[k * LINE] = floats_of(column)[k];
    }
  }
}

[[max_total_threads_per_threadgroup(1)]] kernel void multiply(
    device const ELEMENT* a, device const ELEMENT* b, device RESULT* out,
    constant ProductJob& job, constant Axis* batch,
    ulong tile [[thread_position_in_grid]]) {
  TilePlace place = place_of_tile<TILE_ROWS, TILE_COLUMNS>(job, batch, tile);
  const int rows = clamp(place.rows, 1, TILE_ROWS);
  const int columns = clamp(place.columns, 1, TILE_COLUMNS);
  Line sums[lines][TILE_ROWS];
  for (int j = 0; j < lines_in(columns); ++j) {
    for (int i = 0; i < TILE_ROWS && i < rows + panel_rows; ++i) {
      sums[j][i] = 0.0f;
    }
  }
  for (ulong first = 0; first < job.depth.length; first += TILE_DEPTH) {
    const int terms = int(min(job.depth.length - first, ulong(TILE_DEPTH)));
    Left left;
    Right right;
    load_left(left, a + place.at.a, rows, terms, job);
    load_right(right, b + place.at.b, columns, terms, job);
    for (int j = 0; j < lines_in(columns); ++j) {
      for (int i = 0; i < rows; i += panel_rows) {
        add_product<panel_rows, left_lines * LINE, 1>(
            sums[j] + i, floats_of(left[i]), right[j], terms);
      }
    }
    place.at.step(job.depth, TILE_DEPTH);
  }
  for (int i = 0; i < rows; ++i) {
    Line row[lines];
    for (int j = 0; j < lines_in(columns); ++j) {
      row[j] = sums[j][i];
    }
    device RESULT* to = out + (place.at.out + i * job.rows.out);
    for (int j = 0; j < columns; ++j) {
      to[j * job.columns.out] = RESULT(floats_of(row)[j]);
    }
  }
}
