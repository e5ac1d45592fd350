#pragma once

#include <cstdint>
#include <optional>

#include "ops/call.h"

namespace metalloid::ops {

/// How kernels/attention.metal shares out its work. It changes speed and
/// rounding, not meaning.
struct AttentionTiles {
  /// A group has `simd_groups`, each of which takes `queries` queries.
  uint32_t simd_groups = 4;
  uint32_t queries = 16;

  /// Keys that are taken at a time.
  uint32_t keys = 32;

  /// The keys are cut into this many runs, whose results are then merged.
  uint32_t parts = 1;
};

/// out = softmax(scale q k^T + mask) v, in one pass with float32 sums.
///
/// The arrays have one floating dtype, and any strides and size. `heads` is a
/// multiple of `key_heads`, and query head h reads key head h / (heads /
/// key_heads). Results overlap no input, nor themselves. The caller has checked
/// all that. A query with no key to attend to gives zeros, and nothing that a
/// hidden key or its value holds reaches that query's result.
struct MslAttention {
  Array q;    ///< (batch, heads, queries, dim)
  Array k;    ///< (batch, key_heads, keys, dim)
  Array v;    ///< (batch, key_heads, keys, value_dim)
  Array out;  ///< (batch, heads, queries, value_dim)
  float scale = 1;

  /// (batch, heads, queries, keys); a stride of 0 broadcasts. In a boolean one
  /// false hides a key. One of any floating dtype is added; -infinity hides.
  std::optional<Array> mask;

  /// Query i sees only the keys up to i + this: 0 for the top left, and
  /// keys - queries for the bottom right.
  std::optional<int64_t> causal_offset;

  /// Contiguous float32 (batch, heads, queries). Receives the natural log of
  /// each softmax's denominator: -infinity where every key is hidden.
  std::optional<Array> logsumexp;

  /// By default, chosen for the device and the shape.
  std::optional<AttentionTiles> tiles;
};

/// Queues it on the call's stream. It copies no input, and its scratch memory
/// does not grow with the number of keys.
void attend_in_msl(const Call& call, const MslAttention& attention);

}  // namespace metalloid::ops
