#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "metalloid/ops.h"

/// Matrix products and attention, of float32, float16 or bfloat16 arrays of any
/// size and strides. The operands have one type, and sums are in float32. Each
/// call runs where its arrays live, and returns once its work is queued.
namespace metalloid::ops {

/// How the work is done. It changes speed and rounding, never meaning.
struct MatrixTuning {
  static constexpr uint64_t int32_limit = 0x7fffffff;

  /// Whether a vendor's library, such as cuBLAS, does the work if it is there.
  bool use_libraries = true;

  /// Whether our own kernels use SIMD groups. By default, on GPUs only.
  std::optional<bool> use_simdgroups;

  /// The most that one call of a library is given: the length of an axis, the
  /// matrices of a batch, and the elements of an operand. Each is from 1 up to
  /// its default.
  uint64_t max_length = int32_limit;
  uint64_t max_batch = 65535;
  uint64_t max_elements = int32_limit;
};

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

}  // namespace metalloid::ops
