// N sets of an operation's sums, laid out so that a loop over them vectorises.
#pragma once

#include "operation.h"

template <typename Op, uint N>
struct RunningSums {
  float sums[Op::sum_count][N];

  float component(int which, ulong index) const thread {
    return which < Op::sum_count ? sums[which % Op::sum_count][index] : 0.0f;
  }

  float4 get(ulong index) const thread {
    return float4(component(0, index), component(1, index), component(2, index),
                  component(3, index));
  }

  void set(ulong index, float4 value) thread {
    UNROLLED for (int which = 0; which < Op::sum_count; ++which) {
      sums[which][index] = value[which];
    }
  }

  void fill(uint count, float4 value) thread {
    for (uint index = 0; index < count; ++index) {
      set(index, value);
    }
  }
};
