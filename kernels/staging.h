// How a group brings a block of a matrix into threadgroup memory.
#pragma once

#include "pack.h"

// The row of a simdgroup_matrix that a lane has two elements of, and the first
// of their columns.
inline int row_of_lane(uint lane) { return (lane >> 2 & 4) | (lane >> 1 & 3); }
inline int column_of_lane(uint lane) {
  return (lane >> 1 & 4) | (lane << 1 & 2);
}

// Numbers a group's threads in the order of those elements. It is the order in
// which a GPU with tensor cores serves their accesses.
inline int rank_of_thread(uint simd, uint lane) {
  return simd * 32 + row_of_lane(lane) * 4 + column_of_lane(lane) / 2;
}

// A thread's share of a block of ROWS by COLUMNS. It waits in registers between
// fetch() and store(), so that other work can hide the loads. One access takes
// N elements.
template <typename T, int ROWS, int COLUMNS, int N, int THREADS>
struct Staging {
  using Unit = Pack<T, N>;

  // The padding keeps the rows of an 8x8 matrix in different banks.
  enum : int {
    pitch = COLUMNS + 8,
    units = ROWS * pitch / N,
    across = COLUMNS / N,
    share = (ROWS * across + THREADS - 1) / THREADS,
  };

  Unit held[share];

  static int row_of(uint rank, int i) {
    return THREADS % across == 0 ? rank / across + i * (THREADS / across)
                                 : (rank + i * THREADS) / across;
  }
  static int column_of(uint rank, int i) {
    return (THREADS % across == 0 ? rank : rank + i * THREADS) % across * N;
  }

  // What lies past `rows` or `columns` becomes zero.
  void fetch(device const T* corner, long row_stride, long column_stride,
             int rows, int columns, uint rank) thread {
    // From the first, the rest are mostly the same step for every thread.
    const long step = N > 1 ? 1 : column_stride;
    const int first_row = row_of(rank, 0);
    const int first_column = column_of(rank, 0);
    corner += first_row * row_stride + first_column * step;
    UNROLLED for (int i = 0; i < share; ++i) {
      const int row = row_of(rank, i);
      const int column = column_of(rank, i);
      held[i] = Unit{};
      if (row < rows && column < columns) {
        held[i] = load_pack<N>(corner + (row - first_row) * row_stride +
                               (column - first_column) * step);
      }
    }
  }

  void store(threadgroup Unit* block, uint rank) const thread {
    UNROLLED for (int i = 0; i < share; ++i) {
      const int row = row_of(rank, i);
      if (ROWS * across % THREADS == 0 || row < ROWS) {
        block[row * (pitch / N) + column_of(rank, i) / N] = held[i];
      }
    }
  }
};
