#pragma once

#include <cstdint>
#include <string_view>

#include "metalloid/device.h"

namespace metalloid::ops {

enum class Stage : uint8_t { whole, stream, measure, merge, apply };

/// All but the operation that sets one kernel along rows apart from another.
/// kernels/README.md says what the macro of each field means.
struct RowForm {
  uint16_t pack;
  uint16_t packs;
  uint16_t lanes;
  uint16_t rows;
  uint16_t band;
  uint16_t group_size;
  uint16_t thread_room;
  uint8_t whole_packs;
  DType element;
  DType weight;
  DType label;
  DType column_sum;
  Stage stage;
  bool is_walked;
  bool is_peeled;
  bool is_full;
  bool descends;
  bool stages_weights;
  bool keeps_words;
  bool prefetches;
  bool writes_elements;
  bool has_gradient;
  bool has_row_gradient;
  bool has_weight;
  bool has_bias;
  bool has_labels;
  bool has_measured;

  /// In place of the output.
  bool leaves_parts;
  bool sums_weight;
  bool sums_bias;
  bool reports_labels;

  Kernel kernel(const Device& device, std::string_view operation) const;
};

}  // namespace metalloid::ops
