#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "metalloid/detail/tuning.h"
#include "metalloid/device.h"

/// Row operations and reductions of float32, float16 and bfloat16 arrays, of
/// any size and strides. Each runs where its arrays live, works in float32, and
/// returns once its work is queued. Equal calls give equal bits. A negative
/// axis counts from the end, and the norms work along the last one.
namespace metalloid::ops {

struct Options {
  /// Receives the result, or a norm's dx. It may have any strides, and may
  /// overlap the inputs.
  std::optional<Array> out;
  std::optional<Array> dweight_out;
  std::optional<Array> dbias_out;

  /// Makes each result that is not given. By default, Device::empty.
  std::function<Array(const Shape&, DType)> allocate;

  /// By default, the device's.
  std::optional<Stream> stream;
  std::optional<Tuning> tuning;

  /// Reporting a label out of range means waiting for the stream. With false
  /// nothing waits, and such a row's results are NaN.
  bool check_labels = true;
};

inline constexpr float default_eps = 1e-5F;

Array softmax(const Array& x, int axis = -1, const Options& options = {});
Array logsumexp(const Array& x, int axis = -1, const Options& options = {});

/// The weight and bias have one element a column, of x's type or float32.
Array rms_norm(const Array& x, const std::optional<Array>& weight = {},
               float eps = default_eps, const Options& options = {});
Array layer_norm(const Array& x, const std::optional<Array>& weight = {},
                 const std::optional<Array>& bias = {}, float eps = default_eps,
                 const Options& options = {});

/// A loss for each row. Targets are int32 or int64, with the shape of the
/// logits less the last axis. A row whose target is `ignore_index` gives 0.
Array cross_entropy(const Array& logits, const Array& targets,
                    std::optional<int64_t> ignore_index = {},
                    const Options& options = {});

/// These drop the axis, or with none reduce all. `max` and `min` pass a NaN on,
/// and refuse to make a result from no elements.
Array sum(const Array& x, std::optional<int> axis, const Options& options = {});
Array prod(const Array& x, std::optional<int> axis,
           const Options& options = {});
Array max(const Array& x, std::optional<int> axis, const Options& options = {});
Array min(const Array& x, std::optional<int> axis, const Options& options = {});

/// Gradients. `dy` has the shape and type of the operation's result.
Array softmax_vjp(const Array& dy, const Array& y, int axis = -1,
                  const Options& options = {});
Array logsumexp_vjp(const Array& dy, const Array& x, int axis = -1,
                    const Options& options = {});
Array cross_entropy_vjp(const Array& dy, const Array& logits,
                        const Array& targets,
                        std::optional<int64_t> ignore_index = {},
                        const Options& options = {});

struct RmsNormGradients {
  Array dx;
  Array dweight;
};

struct LayerNormGradients {
  Array dx;
  Array dweight;
  Array dbias;
};

/// With no weight, `dweight` is that of a weight of ones in x's type.
RmsNormGradients rms_norm_vjp(const Array& dy, const Array& x,
                              const std::optional<Array>& weight = {},
                              float eps = default_eps,
                              const Options& options = {});
LayerNormGradients layer_norm_vjp(const Array& dy, const Array& x,
                                  const std::optional<Array>& weight = {},
                                  float eps = default_eps,
                                  const Options& options = {});

}  // namespace metalloid::ops
