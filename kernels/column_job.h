// What both kernels that reduce columns are told.
#pragma once

#include "exponentials.h"
#include "reductions.h"

using Op = OPERATION;

// src/ops/rows/columns.cpp has the same layout. Strides count elements.
struct ColumnJob {
  long origin;
  long slab_stride;
  long step_stride;
  long column_stride;
  ulong width;
  ulong bands;
  ulong steps_per_band;
  ulong whole_steps;
  // The elements in the step after the whole ones.
  ulong tail;
  ulong is_last_level;
  // The results that this level makes. Of the last level's, those from `split`
  // on go to a second array.
  ulong results;
  ulong split;
};
