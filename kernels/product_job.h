// What the kernels that multiply matrices are told.
// src/ops/matmul/msl_product.cpp has the same layouts.
#pragma once

#include <metal_stdlib>

using namespace metal;

// The strides count elements.
struct Axis {
  ulong length;
  long a, b, out;
};

struct ProductJob {
  long a_origin, b_origin, out_origin;
  Axis rows, columns, depth;
  ulong batch_axes;
};

struct Offsets {
  long a, b, out;

  void step(constant Axis& axis, ulong index) thread {
    a += long(index) * axis.a;
    b += long(index) * axis.b;
    out += long(index) * axis.out;
  }

  // The axes are given innermost first.
  void step(constant Axis* axes, ulong count, ulong index) thread {
    for (ulong axis = 0; axis < count; ++axis) {
      step(axes[axis], index % axes[axis].length);
      index /= axes[axis].length;
    }
  }
};

// Where a tile of the result starts, and how much of it is inside the matrix.
struct TilePlace {
  Offsets at;
  int rows, columns;
};

template <int ROWS, int COLUMNS>
inline TilePlace place_of_tile(constant ProductJob& job, constant Axis* batch,
                               ulong tile) {
  const ulong across = (job.columns.length + COLUMNS - 1) / COLUMNS;
  const ulong down = (job.rows.length + ROWS - 1) / ROWS;
  const ulong column = tile % across * COLUMNS;
  const ulong row = tile / across % down * ROWS;
  TilePlace place = {{job.a_origin, job.b_origin, job.out_origin},
                     int(min(job.rows.length - row, ulong(ROWS))),
                     int(min(job.columns.length - column, ulong(COLUMNS)))};
  place.at.step(job.rows, row);
  place.at.step(job.columns, column);
  place.at.step(batch, job.batch_axes, tile / across / down);
  return place;
}
