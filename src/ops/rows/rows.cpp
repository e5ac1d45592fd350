#include "ops/rows/rows.h"

#include <algorithm>
#include <utility>

#include "ops/kernels.h"
#include "ops/rows/columns.h"
#include "ops/rows/row_form.h"
#include "ops/rows/tiling.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

constexpr uint64_t statistic_floats = 8;

/// Longer weights would leave the cache between one row and the next.
constexpr uint64_t max_cached_weight_bytes = 4 << 20;

/// kernels/row_kernel.h has the same layout.
struct RowJob {
  uint64_t rows = 0;
  uint64_t columns = 0;
  uint64_t teams = 0;
  uint64_t parts = 1;
  uint64_t measured_parts = 0;
  int64_t ignored_label = 0;
  uint32_t has_ignored_label = 0;
  uint32_t rows_per_team = 1;
  uint32_t tiles_per_part = 1;
  uint32_t shares_columns = 0;
  float eps = 0;
  uint32_t band = 1;
  uint32_t prefetch_distance = 0;
  uint32_t zero = 0;
};

/// A team of one walks rows that are longer than this, and holds the others.
constexpr uint64_t max_columns_held_alone = 16;

/// One launch, and the buffers that differ between launches.
struct Pass {
  Stage stage;
  Tiling tiling;
  RowJob job;
  std::optional<Array> measured;
  std::optional<Array> parts;
  std::optional<Array> weight_sums;
  std::optional<Array> bias_sums;
};

DType dtype_or(const std::optional<Array>& array, DType otherwise) {
  return array ? array->dtype() : otherwise;
}

DType weight_dtype(const RowWork& work) {
  return dtype_or(work.weight, dtype_or(work.bias, work.x.dtype()));
}

RowShape shape_of(const RowWork& work) {
  const uint64_t widest = pack_bytes / size_bytes(work.x.dtype());
  uint64_t aligned = aligned_elements(work.x, widest);
  for (const auto* array : {&work.gradient, &work.weight, &work.bias}) {
    aligned = *array ? aligned_elements(**array, aligned) : aligned;
  }
  if (work.writes_elements && work.out) {
    aligned = aligned_elements(*work.out, aligned);
  }
  return {.columns = work.x.shape().back(),
          .widest_pack = widest,
          .aligned_pack = aligned,
          .writes_elements = work.writes_elements,
          .has_gradient = work.gradient.has_value(),
          .sums_columns = work.dweight.has_value(),
          .sums_twice = work.dbias.has_value(),
          .has_exponentials = work.operation == "Softmax" ||
                              work.operation.starts_with("LogSumExp"),
          .weight_bytes = ((work.weight ? 1U : 0U) + (work.bias ? 1U : 0U)) *
                          size_bytes(weight_dtype(work)),
          .rows = work.x.size() / work.x.shape().back()};
}

Room room_of(const Call& call, const RowShape& shape) {
  const Limits& limits = call.device().limits();
  const uint64_t size = call.max_cluster_size();
  // A slice of a launch might end within a cluster.
  const bool is_sliced =
      shape.rows > std::min(limits.max_groups_per_axis.x,
                            limits.max_threads_per_axis.x / 1024) /
                       size;
  return {.cores = call.busy_groups(),
          .cluster_size = is_sliced ? 1 : size,
          .threadgroup_bytes = limits.max_threadgroup_memory_bytes};
}

RowJob job_of(const RowWork& work) {
  const uint64_t columns = work.x.shape().back();
  const auto& weights = work.weight ? work.weight : work.bias;
  return {
      .rows = work.x.size() / columns,
      .columns = columns,
      .teams = work.x.size() / columns,
      .ignored_label = work.ignored_label.value_or(0),
      .has_ignored_label = work.ignored_label ? 1U : 0U,
      .shares_columns =
          weights && weights->size_bytes() > max_cached_weight_bytes ? 1U : 0U,
      .eps = work.eps};
}

RowForm form_of(const RowWork& work, const Pass& pass) {
  const Tiling& tiling = pass.tiling;
  const auto narrow = [](uint64_t count) {
    return static_cast<uint16_t>(count);
  };
  return {.pack = narrow(tiling.pack),
          .packs = narrow(tiling.packs),
          .lanes = narrow(tiling.lanes),
          .rows = narrow(tiling.rows),
          .band = narrow(tiling.descends ? 1 : tiling.band),
          .group_size = narrow(tiling.group_size),
          .thread_room = narrow(tiling.thread_room),
          .whole_packs = static_cast<uint8_t>(tiling.whole_packs),
          .element = work.x.dtype(),
          .weight = weight_dtype(work),
          .label = dtype_or(work.labels, DType::int32),
          .column_sum = dtype_or(pass.weight_sums, DType::float32),
          .stage = pass.stage,
          .is_walked = tiling.is_walked,
          .is_peeled = tiling.is_peeled,
          .is_full = tiling.is_full,
          .descends = tiling.descends,
          .stages_weights = tiling.staged_bytes != 0,
          .keeps_words = tiling.keeps_words,
          .prefetches = tiling.prefetch_distance != 0,
          .writes_elements = work.writes_elements,
          .has_gradient = work.gradient.has_value(),
          .has_row_gradient = work.row_gradient.has_value(),
          .has_weight = work.weight.has_value(),
          .has_bias = work.bias.has_value(),
          .has_labels = work.labels.has_value(),
          .has_measured = pass.measured.has_value(),
          .leaves_parts = pass.parts.has_value(),
          .sums_weight = pass.weight_sums.has_value(),
          .sums_bias = pass.bias_sums.has_value(),
          .reports_labels = work.has_bad_label.has_value()};
}

void launch(const Call& call, const RowWork& work, const Pass& pass) {
  const Tiling& tiling = pass.tiling;
  const Kernel& kernel =
      kernel_for(call.device(), work.operation, form_of(work, pass));
  std::vector<Argument> arguments;
  arguments.reserve(12);
  arguments.emplace_back(work.x);
  for (const auto* array :
       {&work.gradient, &work.row_gradient, &work.weight, &work.bias,
        &work.labels, &pass.measured, pass.parts ? &pass.parts : &work.out,
        &pass.weight_sums, &pass.bias_sums, &work.has_bad_label}) {
    if (*array) {
      arguments.emplace_back(**array);
    }
  }
  arguments.emplace_back(bytes_of(pass.job));
  PlanOptions options;
  if (tiling.staged_bytes != 0) {
    options.threadgroup_memory[0] = tiling.staged_bytes;
  }
  kernel.launch(
      kernel.plan(Groups{tiling.groups_for(pass.job.teams * pass.job.parts)},
                  GroupSize{tiling.group_size}, options),
      arguments, call.stream());
}

/// Cuts rows into equal parts, of which there are enough to keep a device busy.
Pass in_parts(const Call& call, Pass pass) {
  RowJob& job = pass.job;
  const uint64_t tiles = pass.tiling.tiles;
  const uint64_t most_tiles = std::clamp<uint64_t>(
      job.rows * tiles * pass.tiling.lanes / call.busy_threads(), 1,
      call.tuning().tiles_per_part);
  job.tiles_per_part = static_cast<uint32_t>(
      divide_rounding_up(tiles, divide_rounding_up(tiles, most_tiles)));
  job.parts = divide_rounding_up(tiles, job.tiles_per_part);
  return pass;
}

/// Gives each row's statistic, or writes the results if they are one a row.
std::optional<Array> measure(const Call& call, const RowWork& work, Pass pass) {
  RowJob& job = pass.job;
  while (true) {
    if (job.parts > 1 || work.writes_elements) {
      pass.parts =
          call.scratch({job.rows, job.parts, statistic_floats}, DType::float32);
    }
    launch(call, work, pass);
    if (job.parts == 1) {
      return pass.parts;
    }
    pass.stage = Stage::merge;
    pass.tiling = tiling_to_merge(call.tuning());
    pass.measured = std::exchange(pass.parts, std::nullopt);
    job.measured_parts = job.parts;
    job.parts =
        divide_rounding_up(job.parts, pass.tiling.packs * pass.tiling.lanes);
  }
}

/// More rows mean fewer partial sums of columns and fewer loads of weights. The
/// teams are to fill the device a whole number of times.
uint64_t rows_per_team(const Call& call, const Pass& pass) {
  const Tiling& tiling = pass.tiling;
  const uint64_t most = divide_rounding_up(call.tuning().rows_per_sum, 2);
  if (call.tuning().max_lanes == 1) {
    const uint64_t busy = pass.job.rows * pass.job.parts / call.busy_threads();
    return std::min(std::max<uint64_t>(busy, 8), most);
  }
  const uint64_t teams = std::max<uint64_t>(
      tiling.resident_teams(call.busy_groups()) / pass.job.parts, 1);
  const uint64_t waves = divide_rounding_up(pass.job.rows, teams * most);
  return std::max(divide_rounding_up(pass.job.rows, teams * waves),
                  std::min<uint64_t>(4, most));
}

void process_tiles(const Call& call, const RowWork& work, Pass pass) {
  const Tiling& tiling = pass.tiling;
  RowJob& job = pass.job;
  job.parts = divide_rounding_up(tiling.tiles, job.tiles_per_part);
  job.band = static_cast<uint32_t>(tiling.band);
  job.prefetch_distance = static_cast<uint32_t>(tiling.prefetch_distance);
  job.rows_per_team = static_cast<uint32_t>(tiling.descends || work.dweight
                                                ? rows_per_team(call, pass)
                                                : tiling.rows);
  const uint64_t band_rows = tiling.band * job.rows_per_team;
  job.teams = job.rows / band_rows * tiling.band +
              std::min(job.rows % band_rows, tiling.band);

  const auto is_aligned = [&](const std::optional<Array>& array) {
    return !array || aligned_elements(*array, tiling.pack) == tiling.pack;
  };
  if (job.teams == 1 && !tiling.is_walked && is_aligned(work.dweight) &&
      is_aligned(work.dbias)) {
    pass.weight_sums = work.dweight;
    pass.bias_sums = work.dbias;
    launch(call, work, pass);
    return;
  }
  if (!work.dweight) {
    launch(call, work, pass);
    return;
  }
  const uint64_t size = job.teams * job.columns;
  const Array sums = call.scratch(
      {work.dbias ? 2U : 1U, job.teams, job.columns}, DType::float32);
  pass.weight_sums = sums.view({size}, {1});
  if (work.dbias) {
    pass.bias_sums = sums.view({size}, {1}, static_cast<int64_t>(size));
  }
  launch(call, work, pass);
  reduce_columns(call, "Sum", sums, 1, *work.dweight, work.dbias);
}

void walk_rows(const Call& call, const RowWork& work, const RowShape& shape) {
  Pass pass =
      in_parts(call, {Stage::measure, tiling_to_walk(shape), job_of(work)});
  if (!work.writes_elements) {
    measure(call, work, pass);
    return;
  }
  const bool is_whole = pass.job.parts == 1;
  if (!is_whole) {
    pass.measured = measure(call, work, pass);
  }
  pass.stage = is_whole ? Stage::whole : Stage::apply;
  process_tiles(call, work, pass);
}

}  // namespace

void run_rows(const Call& call, const RowWork& work) {
  const RowShape shape = shape_of(work);
  if (call.tuning().max_lanes == 1 && shape.columns > max_columns_held_alone) {
    walk_rows(call, work, shape);
    return;
  }
  const Room room = room_of(call, shape);
  if (const auto held = tiling_to_hold(shape, call.tuning(), room)) {
    process_tiles(call, work, {Stage::whole, *held, job_of(work)});
    return;
  }
  const Tiling streamed = tiling_to_stream(shape, call.tuning());
  if (shape.writes_elements && !shape.sums_columns &&
      streamed.tiles <= call.tuning().tiles_per_part &&
      shape.rows >= call.busy_groups()) {
    Pass pass = {Stage::stream, streamed, job_of(work)};
    pass.job.tiles_per_part = static_cast<uint32_t>(streamed.tiles);
    launch(call, work, pass);
    return;
  }
  const std::optional<Array> measured = measure(
      call, work,
      in_parts(call, {Stage::measure, tiling_to_measure(shape, call.tuning()),
                      job_of(work)}));
  if (work.writes_elements) {
    process_tiles(call, work,
                  {Stage::apply, tiling_to_apply(shape, call.tuning(), room),
                   job_of(work), measured});
  }
}

}  // namespace metalloid::ops
