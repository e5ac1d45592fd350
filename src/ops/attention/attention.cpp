#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "metalloid/error.h"
#include "metalloid/linalg.h"
#include "ops/attention/msl_attention.h"
#include "ops/matrix_checks.h"
#include "ops/matrix_tuning.h"
#include "ops/vendor/cudnn_attention.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

void check_operands(const Call& call, const Array& q, const Array& k,
                    const Array& v) {
  require_alike(call, "q", q, "k", k);
  require_alike(call, "q", q, "v", v);
  const auto require = [&](bool holds, std::string_view remedy) {
    if (!holds) {
      throw ArgumentError(call.message(
          fmt::format("q has shape {}, k {} and v {}. {}", to_string(q.shape()),
                      to_string(k.shape()), to_string(v.shape()), remedy)));
    }
  };
  const Shape& query = q.shape();
  const Shape& key = k.shape();
  const Shape& value = v.shape();
  require(query.size() == 4 && key.size() == 4 && value.size() == 4,
          "Give each the axes (batch, heads, length, dim).");
  require(std::equal(key.begin(), key.end() - 1, value.begin()),
          "Give k and v the same batch, heads and length.");
  require(query[0] == key[0] && query[3] == key[3],
          "Give q and k the same batch and dim.");
  require(key[1] == 0 ? query[1] == 0 : query[1] % key[1] == 0,
          "Give q a multiple of k's heads.");
  const uint64_t widest = std::max(query[3], value[3]);
  if (widest > max_head_size) {
    throw ArgumentError(
        call.message(fmt::format("A head's dim is {}, but the limit is {}. Use "
                                 "matmul and softmax for such heads.",
                                 widest, max_head_size)),
        widest, max_head_size);
  }
}

Array broadcast_mask(const Call& call, const Array& mask, const Array& q,
                     const Array& k) {
  call.require_device("mask", mask);
  const DType dtype = mask.dtype();
  if (dtype != DType::boolean && dtype != DType::float32 &&
      dtype != q.dtype()) {
    throw ArgumentError(call.message(fmt::format(
        "mask is an array of {}, and q is of {}. Convert the mask to "
        "bool, float32 or q's type.",
        name_of(dtype), name_of(q.dtype()))));
  }
  Shape shape = q.shape();
  shape[3] = k.shape()[2];
  Strides strides(shape.size());
  for (size_t back = 0; back < mask.shape().size(); ++back) {
    const auto at = static_cast<ptrdiff_t>(back);
    const uint64_t length = mask.shape().rbegin()[at];
    if (back >= shape.size() || (length != 1 && length != shape.rbegin()[at])) {
      throw ArgumentError(call.message(fmt::format(
          "mask has shape {}, but the scores have shape {}. Give a mask that "
          "broadcasts to that.",
          to_string(mask.shape()), to_string(shape))));
    }
    strides.rbegin()[at] = length == 1 ? 0 : mask.strides().rbegin()[at];
  }
  return mask.view(shape, strides);
}

float scale_for(const Call& call, std::optional<float> given, uint64_t dim) {
  if (given && !std::isfinite(*given)) {
    throw ArgumentError(call.message(
        fmt::format("scale is {}. Give a finite number.", *given)));
  }
  return given.value_or(static_cast<float>(
      1 / std::sqrt(static_cast<double>(std::max<uint64_t>(dim, 1)))));
}

std::optional<int64_t> causal_offset(Causal causal, const Array& q,
                                     const Array& k) {
  // A single query at the bottom right sees every key.
  if (causal == Causal::none ||
      (causal == Causal::bottom_right && q.shape()[2] == 1)) {
    return std::nullopt;
  }
  return causal == Causal::top_left ? 0
                                    : static_cast<int64_t>(k.shape()[2]) -
                                          static_cast<int64_t>(q.shape()[2]);
}

}  // namespace

Array attention(const Array& q, const Array& k, const Array& v,
                const AttentionSettings& settings, const Options& options,
                const MatrixTuning& tuning) {
  const Call call("attention", "q", q, options);
  check_tuning(call, tuning);
  check_operands(call, q, k, v);
  const float scale = scale_for(call, settings.scale, q.shape()[3]);
  std::optional<Array> mask;
  if (settings.mask) {
    mask = broadcast_mask(call, *settings.mask, q, k);
  }
  Shape shape = q.shape();
  shape[3] = v.shape()[3];
  require_room(call, shape, q.dtype());
  Output output(call, "out", options.out, {shape, q.dtype()});
  if (output.result().size() == 0) {
    return output.result();
  }
  for (const std::optional<Array>& input : {{q}, {k}, {v}, mask}) {
    output.keep_off(input);
  }
  if (k.shape()[2] == 0) {
    call.stream().fill_bytes(output.target(), 0);
    return output.finish();
  }
  const Attention work = {q,
                          k,
                          v,
                          output.target(),
                          scale,
                          mask,
                          causal_offset(settings.causal, q, k)};
  if (!tuning.use_libraries || !attend_with_cudnn(call, work)) {
    attend_in_msl(call, work, tuning);
  }
  return output.finish();
}

}  // namespace metalloid::ops
