#pragma once

#include <cstdint>
#include <optional>

#include "metalloid/linalg.h"
#include "ops/call.h"

namespace metalloid::ops {

/// The widest head whose sums a thread, or a SIMD group, can hold.
inline constexpr uint64_t max_head_size = 4096;

/// out = softmax(scale q k^T + mask) v, with checked arguments. There is at
/// least one key, and `out` is not empty and overlaps nothing.
struct Attention {
  Array q;    ///< (batch, heads, queries, dim)
  Array k;    ///< (batch, key_heads, keys, dim)
  Array v;    ///< (batch, key_heads, keys, value_dim)
  Array out;  ///< (batch, heads, queries, value_dim)
  float scale = 1;

  /// (batch, heads, queries, keys); a stride of 0 broadcasts.
  std::optional<Array> mask;

  /// Query i sees only the keys up to i + this.
  std::optional<int64_t> causal_offset;
};

/// Queues it. It copies no input, and stores no scores.
void attend_in_msl(const Call& call, const Attention& attention,
                   const MatrixTuning& tuning);

}  // namespace metalloid::ops
