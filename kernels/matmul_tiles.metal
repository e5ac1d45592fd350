// A product in which each group makes a tile, from simdgroup matrices.

#include "product_job.h"
#include "staging.h"

#define GROUP_SIZE (SIMD_ROWS * SIMD_COLUMNS * 32)

// The 8x8 matrices that one SIMD group makes.
constant constexpr int down = TILE_ROWS / SIMD_ROWS / 8;
constant constexpr int across = TILE_COLUMNS / SIMD_COLUMNS / 8;

using Matrix = simdgroup_matrix<ELEMENT, 8, 8>;

// A block of ROWS by COLUMNS, stored the way round that its operand is.
template <int ROWS, int COLUMNS, int PACK, bool is_transposed>
struct Operand {
  using Stored = Staging<ELEMENT, is_transposed ? COLUMNS : ROWS,
                         is_transposed ? ROWS : COLUMNS, PACK, GROUP_SIZE>;
  using Unit = typename Stored::Unit;

  Stored stored;

  void fetch(device const ELEMENT* corner, long row_stride, long column_stride,
             int rows, int columns, uint rank) thread {
    if (is_transposed) {
      stored.fetch(corner, column_stride, row_stride, columns, rows, rank);
    } else {
      stored.fetch(corner, row_stride, column_stride, rows, columns, rank);
    }
  }

  static Matrix load(threadgroup const Unit* block, int row, int column) {
    const int at = is_transposed ? column * Stored::pitch + row
                                 : row * Stored::pitch + column;
    Matrix matrix;
    simdgroup_load(matrix, (threadgroup const ELEMENT*)block + at,
                   Stored::pitch, ulong2(0), is_transposed);
    return matrix;
  }
};

using A = Operand<TILE_ROWS, TILE_DEPTH, A_PACK, A_IS_TRANSPOSED>;
using B = Operand<TILE_DEPTH, TILE_COLUMNS, B_PACK, B_IS_TRANSPOSED>;
using Sums = simdgroup_float8x8[down][across];

inline void add_products(threadgroup const A::Unit* a_block,
                         threadgroup const B::Unit* b_block, int row,
                         int column, thread Sums& sums) {
  UNROLLED for (int k = 0; k < TILE_DEPTH; k += 8) {
    Matrix left[down];
    Matrix right[across];
    UNROLLED for (int j = 0; j < across; ++j) {
      right[j] = B::load(b_block, k, column + 8 * j);
    }
    UNROLLED for (int i = 0; i < down; ++i) {
      left[i] = A::load(a_block, row + 8 * i, k);
    }
    UNROLLED for (int i = 0; i < down; ++i) {
      UNROLLED for (int j = 0; j < across; ++j) {
        simdgroup_multiply_accumulate(sums[i][j], left[i], right[j],
                                      sums[i][j]);
      }
    }
  }
}

[[max_total_threads_per_threadgroup(GROUP_SIZE)]]
kernel void multiply(device const ELEMENT* a, device const ELEMENT* b,
                     device RESULT* out, constant ProductJob& job,
                     constant Axis* batch,
                     ulong tile [[threadgroup_position_in_grid]],
                     uint simd [[simdgroup_index_in_threadgroup]],
                     uint lane [[thread_index_in_simdgroup]]) {
  // One stage is filled while the other is read.
  threadgroup A::Unit a_blocks[2][A::Stored::units];
  threadgroup B::Unit b_blocks[2][B::Stored::units];

  TilePlace place = place_of_tile<TILE_ROWS, TILE_COLUMNS>(job, batch, tile);
  const uint rank = rank_of_thread(simd, lane);
  const int row = simd / SIMD_COLUMNS * down * 8;
  const int column = simd % SIMD_COLUMNS * across * 8;
  Sums sums;
  UNROLLED for (int i = 0; i < down * across; ++i) {
    sums[i / across][i % across] = make_filled_simdgroup_matrix<float, 8, 8>(0);
  }

  // The host keeps the depth within an int. The first turn only fills.
  const int depth = int(job.depth.length);
  for (int first = 0, stage = 0; first < depth + TILE_DEPTH;
       first += TILE_DEPTH, stage ^= 1) {
    const int count = min(depth - first, TILE_DEPTH);
    A next_a;
    B next_b;
    next_a.fetch(a + place.at.a, job.rows.a, job.depth.a, place.rows, count,
                 rank);
    next_b.fetch(b + place.at.b, job.depth.b, job.columns.b, count,
                 place.columns, rank);
    place.at.step(job.depth, TILE_DEPTH);
    if (first != 0) {
      add_products(a_blocks[stage ^ 1], b_blocks[stage ^ 1], row, column, sums);
    }
    next_a.stored.store(a_blocks[stage], rank);
    next_b.stored.store(b_blocks[stage], rank);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  UNROLLED for (int i = 0; i < down; ++i) {
    UNROLLED for (int j = 0; j < 2 * across; ++j) {
      const int y = row + 8 * i + row_of_lane(lane);
      const int x = column + 8 * (j / 2) + column_of_lane(lane) + j % 2;
      if (y < place.rows && x < place.columns) {
        out[place.at.out + y * job.rows.out + x * job.columns.out] =
            RESULT(sums[i][j / 2].thread_elements()[j % 2]);
      }
    }
  }
}
