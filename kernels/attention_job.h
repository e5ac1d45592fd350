// What the kernels of attention are told. src/ops/attention/msl_attention.cpp
// has the same layouts.
#pragma once

#include <metal_stdlib>

using namespace metal;

// The strides of (batch, heads, rows, columns), in elements.
struct View {
  long origin, batch, head, row, column;

  long at(ulong b, ulong h, ulong r) const constant {
    return origin + long(b) * batch + long(h) * head + long(r) * row;
  }
};

struct AttentionJob {
  View q, k, v, mask, out;
  ulong key_heads, heads_per_key_head;
  long queries, keys;
  // Query i sees no key past i + this.
  long causal_offset;
  // The keys are cut into runs, whose results are merged afterwards.
  long keys_per_part;
  uint parts;
  float scale;

  // The first key that the query cannot see, nor any after it.
  long end_for(long query) const constant {
    return min(keys, query + causal_offset + 1);
  }
};

// A hidden key's score is -infinity, whatever the key holds.
inline float masked(float score, bool attends) {
  return attends ? score : -INFINITY;
}

template <typename T>
inline float masked(float score, T bias) {
  return float(bias) == -INFINITY ? -INFINITY : score + float(bias);
}

// exp(score - greatest), or 0 where both are -infinity.
template <typename T>
inline T weight_of(T score, float greatest) {
  return fast::exp2((score - (greatest == -INFINITY ? 0 : greatest)) *
                    M_LOG2E_F);
}

// A query with no key to attend to gives zeros.
inline float normalized(float sum, float total_weight) {
  return total_weight == 0 ? 0 : sum / total_weight;
}
