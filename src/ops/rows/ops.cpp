#include "metalloid/ops.h"

#include <fmt/core.h>

#include <cmath>

#include "metalloid/error.h"
#include "ops/rows/columns.h"
#include "ops/rows/labels.h"
#include "ops/rows/rows.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

Array rows_of(const Call& call, const Array& array, size_t axis) {
  return contiguous(call, with_axis_last(array, axis));
}

std::optional<Array> contiguous_if_given(const Call& call,
                                         const std::optional<Array>& array) {
  return array ? std::optional(contiguous(call, *array)) : std::nullopt;
}

Output like(const Call& call, const Array& x, size_t axis) {
  return {call, "out", call.options().out, {x.shape(), x.dtype(), axis}};
}

Array target_for(Output& output, const RowWork& work, bool in_step) {
  output.keep_off(work.x, in_step);
  output.keep_off(work.gradient, in_step);
  for (const auto* input :
       {&work.row_gradient, &work.weight, &work.bias, &work.labels}) {
    output.keep_off(*input);
  }
  return output.target();
}

Array run(const Call& call, RowWork work, Output& output) {
  work.out = target_for(output, work, work.writes_elements);
  if (work.labels) {
    run_rows_with_labels(call, work, *work.labels);
  } else if (work.x.size() != 0) {
    run_rows(call, work);
  }
  return output.finish();
}

struct Reduction {
  std::string_view name;
  std::string_view operation;
  bool has_identity = true;
};

Array reduce(const Reduction& reduction, const Array& x,
             std::optional<int> given_axis, const Options& options) {
  const Call call(reduction.name, "x", x, options);
  const size_t axis = given_axis ? call.axis(*given_axis) : 0;
  Output output(
      call, "out", options.out,
      {given_axis ? without_axis(x.shape(), axis) : Shape{}, x.dtype()});
  if (output.result().size() == 0) {
    return output.result();
  }
  if (x.size() == 0 && !reduction.has_identity) {
    throw ArgumentError(call.message(
        fmt::format("x has shape {}, so there is no element to choose. Give an "
                    "axis of length 1 or more.",
                    to_string(x.shape()))));
  }
  const Array input = given_axis ? x : contiguous(call, x).reshape({x.size()});
  const Array rows = with_axis_last(input, axis);
  if (rows.is_contiguous() && x.size() != 0) {
    return run(
        call,
        {.operation = reduction.operation, .x = rows, .writes_elements = false},
        output);
  }
  output.keep_off(input);
  reduce_columns(call, reduction.operation, input, axis, output.target());
  return output.finish();
}

/// Gives the type of the weight and bias.
DType check_norm(const Call& call, const Array& x,
                 const std::optional<Array>& weight,
                 const std::optional<Array>& bias, float eps) {
  const Shape columns = {x.shape()[call.axis(-1)]};
  if (!std::isfinite(eps) || eps < 0) {
    throw ArgumentError(call.message(
        fmt::format("eps is {}. Give a finite number from 0 up.", eps)));
  }
  const auto& first = weight ? weight : bias;
  const DType dtype =
      first && first->dtype() == DType::float32 ? DType::float32 : x.dtype();
  if (weight) {
    call.require("weight", *weight, columns, dtype);
  }
  if (bias) {
    call.require("bias", *bias, columns, dtype);
  }
  return dtype;
}

Array normalize(const Call& call, std::string_view operation, const Array& x,
                const std::optional<Array>& weight,
                const std::optional<Array>& bias, float eps) {
  check_norm(call, x, weight, bias, eps);
  Output output = like(call, x, call.axis(-1));
  return run(call,
             {.operation = operation,
              .x = contiguous(call, x),
              .weight = contiguous_if_given(call, weight),
              .bias = contiguous_if_given(call, bias),
              .eps = eps},
             output);
}

void require_apart(const Call& call, const Output& first,
                   const Output& second) {
  if (first.result().is_contiguous() && second.result().is_contiguous() &&
      overlap(first.result(), second.result())) {
    throw ArgumentError(call.message(
        "Two of the outputs share memory. Give each its own array."));
  }
}

/// dx, dweight, and for a layer norm dbias.
std::vector<Array> norm_gradients(const Call& call, bool is_layer_norm,
                                  const Array& dy, const Array& x,
                                  const std::optional<Array>& weight,
                                  float eps) {
  const DType dtype = check_norm(call, x, weight, {}, eps);
  call.require("dy", dy, x.shape(), x.dtype());
  const Output::Needs columns = {{x.shape().back()}, dtype};
  Output dx = like(call, x, call.axis(-1));
  std::vector<Output> sums = {
      Output(call, "dweight", call.options().dweight_out, columns)};
  if (is_layer_norm) {
    sums.emplace_back(call, "dbias", call.options().dbias_out, columns);
    require_apart(call, sums[0], sums[1]);
  }
  for (const Output& output : sums) {
    require_apart(call, dx, output);
  }
  RowWork work = {
      .operation = is_layer_norm ? "LayerNormGradient" : "RmsNormGradient",
      .x = contiguous(call, x),
      .gradient = contiguous(call, dy),
      .weight = contiguous_if_given(call, weight),
      .eps = eps};
  work.dweight = target_for(sums[0], work, false);
  if (is_layer_norm) {
    work.dbias = target_for(sums[1], work, false);
  }
  std::vector<Array> results = {run(call, work, dx)};
  for (Output& output : sums) {
    if (x.size() == 0) {
      call.stream().fill_bytes(output.target(), 0);
    }
    results.push_back(output.finish());
  }
  return results;
}

}  // namespace

Array softmax(const Array& x, int axis, const Options& options) {
  const Call call("softmax", "x", x, options);
  Output output = like(call, x, call.axis(axis));
  return run(call,
             {.operation = "Softmax", .x = rows_of(call, x, call.axis(axis))},
             output);
}

Array softmax_vjp(const Array& dy, const Array& y, int axis,
                  const Options& options) {
  const Call call("softmax_vjp", "y", y, options);
  call.require("dy", dy, y.shape(), y.dtype());
  Output output = like(call, y, call.axis(axis));
  return run(call,
             {.operation = "SoftmaxGradient",
              .x = rows_of(call, y, call.axis(axis)),
              .gradient = rows_of(call, dy, call.axis(axis))},
             output);
}

Array logsumexp(const Array& x, int axis, const Options& options) {
  return reduce({"logsumexp", "LogSumExp"}, x, axis, options);
}

Array logsumexp_vjp(const Array& dy, const Array& x, int axis,
                    const Options& options) {
  const Call call("logsumexp_vjp", "x", x, options);
  call.require("dy", dy, without_axis(x.shape(), call.axis(axis)), x.dtype());
  Output output = like(call, x, call.axis(axis));
  return run(call,
             {.operation = "LogSumExpGradient",
              .x = rows_of(call, x, call.axis(axis)),
              .row_gradient = contiguous(call, dy)},
             output);
}

Array cross_entropy(const Array& logits, const Array& targets,
                    std::optional<int64_t> ignore_index,
                    const Options& options) {
  const Call call("cross_entropy", "logits", logits, options);
  check_targets(call, logits, targets);
  Output output(call, "out", options.out, {targets.shape(), logits.dtype()});
  return run(call,
             {.operation = "LogSumExp",
              .x = contiguous(call, logits),
              .labels = contiguous(call, targets),
              .ignored_label = ignore_index,
              .writes_elements = false},
             output);
}

Array cross_entropy_vjp(const Array& dy, const Array& logits,
                        const Array& targets,
                        std::optional<int64_t> ignore_index,
                        const Options& options) {
  const Call call("cross_entropy_vjp", "logits", logits, options);
  check_targets(call, logits, targets);
  call.require("dy", dy, targets.shape(), logits.dtype());
  Output output = like(call, logits, call.axis(-1));
  return run(call,
             {.operation = "LogSumExpGradient",
              .x = contiguous(call, logits),
              .row_gradient = contiguous(call, dy),
              .labels = contiguous(call, targets),
              .ignored_label = ignore_index},
             output);
}

Array rms_norm(const Array& x, const std::optional<Array>& weight, float eps,
               const Options& options) {
  return normalize(Call("rms_norm", "x", x, options), "RmsNorm", x, weight, {},
                   eps);
}

Array layer_norm(const Array& x, const std::optional<Array>& weight,
                 const std::optional<Array>& bias, float eps,
                 const Options& options) {
  return normalize(Call("layer_norm", "x", x, options), "LayerNorm", x, weight,
                   bias, eps);
}

RmsNormGradients rms_norm_vjp(const Array& dy, const Array& x,
                              const std::optional<Array>& weight, float eps,
                              const Options& options) {
  const auto results = norm_gradients(Call("rms_norm_vjp", "x", x, options),
                                      false, dy, x, weight, eps);
  return {results[0], results[1]};
}

LayerNormGradients layer_norm_vjp(const Array& dy, const Array& x,
                                  const std::optional<Array>& weight, float eps,
                                  const Options& options) {
  const auto results = norm_gradients(Call("layer_norm_vjp", "x", x, options),
                                      true, dy, x, weight, eps);
  return {results[0], results[1], results[2]};
}

Array sum(const Array& x, std::optional<int> axis, const Options& options) {
  return reduce({"sum", "Sum"}, x, axis, options);
}

Array prod(const Array& x, std::optional<int> axis, const Options& options) {
  return reduce({"prod", "Product"}, x, axis, options);
}

Array max(const Array& x, std::optional<int> axis, const Options& options) {
  return reduce({"max", "Maximum", false}, x, axis, options);
}

Array min(const Array& x, std::optional<int> axis, const Options& options) {
  return reduce({"min", "Minimum", false}, x, axis, options);
}

}  // namespace metalloid::ops
