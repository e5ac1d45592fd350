#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "metalloid/ops.h"

/// Matrix products and attention, of float32, float16 or bfloat16 arrays of any
/// size and strides. The operands have one type, and sums are in float32. Each
/// call runs where its arrays live, and returns once its work is queued.
namespace metalloid::ops {

/// As NumPy's: (..., m, k) times (..., k, n), with the batch axes broadcast. An
/// operand with one axis is a vector, and the result lacks its m or n.
Array matmul(const Array& a, const Array& b, const Options& options = {},
             const MatrixTuning& tuning = {});

/// As NumPy's, for two operands: "bid,bjd->bij". Spaces are ignored.
Array einsum(std::string_view subscripts, const Array& a, const Array& b,
             const Options& options = {}, const MatrixTuning& tuning = {});

enum class Operand : uint8_t { a, b };

/// The gradient of one operand. `dy` has the shape and type of the product.
Array matmul_vjp(const Array& dy, const Array& a, const Array& b,
                 Operand operand, const Options& options = {},
                 const MatrixTuning& tuning = {});
Array einsum_vjp(std::string_view subscripts, const Array& dy, const Array& a,
                 const Array& b, Operand operand, const Options& options = {},
                 const MatrixTuning& tuning = {});

/// Which keys a query may see. Query i sees up to key i from the top left, and
/// the last query sees up to the last key from the bottom right.
enum class Causal : uint8_t { none, top_left, bottom_right };

struct AttentionSettings {
  /// By default, 1 / sqrt(dim).
  std::optional<float> scale;

  /// It broadcasts to (batch, heads, queries, keys). In a boolean one, false
  /// hides a key. One of float32 or q's type is added, and -infinity hides.
  std::optional<Array> mask;
  Causal causal = Causal::none;
};

/// softmax(scale q k^T + mask) v on (batch, heads, length, dim), without
/// storing the scores. Runs of q's heads may share a head of k and v. A query
/// with no key to see gives zeros, and nothing that a hidden key or its value
/// holds reaches that query's result.
Array attention(const Array& q, const Array& k, const Array& v,
                const AttentionSettings& settings = {},
                const Options& options = {}, const MatrixTuning& tuning = {});

}  // namespace metalloid::ops
