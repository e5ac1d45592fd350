#include "ops/rows/labels.h"

#include <fmt/core.h>

#include <algorithm>

#include "metalloid/detail/flag.h"
#include "metalloid/error.h"
#include "ops/kernels.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

std::vector<int64_t> read_labels(const Array& labels) {
  if (labels.dtype() == DType::int64) {
    return labels.to_vector<int64_t>();
  }
  const auto narrow = labels.to_vector<int32_t>();
  return {narrow.begin(), narrow.end()};
}

void refuse_first_bad_label(const Call& call, const RowWork& work,
                            const Array& labels) {
  constexpr uint64_t batch = 1 << 22;
  const uint64_t classes = work.x.shape().back();
  for (uint64_t row = 0; row < labels.size();) {
    const Array some = labels.view({std::min(batch, labels.size() - row)}, {1},
                                   static_cast<int64_t>(row));
    for (const int64_t label : read_labels(some)) {
      if (static_cast<uint64_t>(label) >= classes &&
          label != work.ignored_label) {
        const std::string message = call.message(fmt::format(
            "The label of row {} is {}, but the logits have {} classes. Give "
            "labels from 0 to {}, or name this one as ignore_index.",
            row, label, classes, classes - 1));
        if (label < 0) {
          throw ArgumentError(message);
        }
        throw ArgumentError(message, static_cast<uint64_t>(label), classes - 1);
      }
      ++row;
    }
  }
}

/// The caller then goes on while the rows are worked on, so that the GPU is not
/// left idle. That costs a launch, and a second reading of the labels.
bool is_worth_checking_ahead(const Call& call, const Array& logits,
                             const Array& labels) {
  constexpr uint64_t few_bytes = 4 << 20;
  return call.device().info().target == Target::cuda &&
         labels.size_bytes() <= std::max(few_bytes, logits.size_bytes() / 32);
}

void check_labels(const Call& call, const RowWork& work, const Array& labels,
                  const Array& has_bad_label) {
  const Kernel kernel =
      kernel_for(call.device(), "check_labels.metal", "check_labels",
                 Macros().set("LABEL", labels.dtype()));
  // To ignore 0, which is in range, is to ignore nothing.
  kernel.launch(kernel.plan(Threads{labels.size()}),
                {labels, has_bad_label, work.x.shape().back(),
                 work.ignored_label.value_or(0)},
                call.stream());
}

}  // namespace

void check_targets(const Call& call, const Array& logits,
                   const Array& targets) {
  call.require_shape("targets", targets,
                     without_axis(logits.shape(), call.axis(-1)));
  if (targets.dtype() != DType::int32 && targets.dtype() != DType::int64) {
    throw ArgumentError(call.message(
        fmt::format("targets is an array of {}. Give each row's class as an "
                    "int32 or int64.",
                    name_of(targets.dtype()))));
  }
  if (logits.size() == 0 && targets.size() != 0) {
    throw ArgumentError(call.message(fmt::format(
        "logits has shape {}, so no label is in range. Give at least "
        "one class.",
        to_string(logits.shape()))));
  }
}

void run_rows_with_labels(const Call& call, RowWork work, const Array& labels) {
  if (labels.size() == 0) {
    return;
  }
  if (!call.options().check_labels) {
    run_rows(call, work);
    return;
  }
  detail::Flag flag(call.stream());
  if (is_worth_checking_ahead(call, work.x, labels)) {
    check_labels(call, work, labels, flag.array());
    flag.seal();
    run_rows(call, work);
  } else {
    work.has_bad_label = flag.array();
    run_rows(call, work);
    flag.seal();
  }
  if (flag.is_set()) {
    call.stream().wait();
    refuse_first_bad_label(call, work, labels);
  }
}

}  // namespace metalloid::ops
