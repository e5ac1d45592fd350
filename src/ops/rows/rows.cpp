#include "ops/rows/rows.h"

#include <algorithm>

#include "ops/kernels.h"
#include "ops/rows/columns.h"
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
  uint32_t unused = 0;
};

enum class Stage : uint8_t { whole, stream, measure, merge, apply };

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
          .sums_columns = work.dweight.has_value()};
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

Macros macros_of(const RowWork& work, const Pass& pass) {
  const Tiling& tiling = pass.tiling;
  Macros macros;
  const auto flag = [&](std::string_view name, bool is_set) {
    macros.set(name, is_set ? "1" : "0");
  };
  flag("STAGE_WHOLE", pass.stage == Stage::whole);
  flag("STAGE_STREAM", pass.stage == Stage::stream);
  flag("STAGE_MEASURE", pass.stage == Stage::measure);
  flag("STAGE_MERGE", pass.stage == Stage::merge);
  flag("STAGE_APPLY", pass.stage == Stage::apply);
  flag("WRITES_ELEMENTS", work.writes_elements);
  flag("HAS_GRADIENT", work.gradient.has_value());
  flag("HAS_ROW_GRADIENT", work.row_gradient.has_value());
  flag("HAS_WEIGHT", work.weight.has_value());
  flag("HAS_BIAS", work.bias.has_value());
  flag("HAS_LABELS", work.labels.has_value());
  flag("PEELED", tiling.is_peeled);
  flag("IS_FULL", tiling.is_full);
  macros.set("OPERATION", work.operation)
      .set("ELEMENT", work.x.dtype())
      .set("WEIGHT", weight_dtype(work))
      .set("LABEL", dtype_or(work.labels, DType::int32))
      .set("COLUMN_SUM", dtype_or(pass.weight_sums, DType::float32))
      .set("COLUMN_SUMS", (work.dweight ? 1U : 0U) + (work.dbias ? 1U : 0U))
      .set("PACK", tiling.pack)
      .set("PACKS", tiling.packs)
      .set("LANES", tiling.lanes)
      .set("ROWS", tiling.rows)
      .set("BAND", tiling.band)
      .set("GROUP_SIZE", tiling.group_size);
  return macros;
}

std::string_view kernel_name(const Pass& pass) {
  const Stage stage = pass.stage;
  if (pass.tiling.is_walked) {
    return stage == Stage::measure ? "measure_spans" : "process_spans";
  }
  if (stage == Stage::stream) {
    return "stream_rows";
  }
  if (stage == Stage::measure) {
    return "measure_parts";
  }
  return stage == Stage::merge ? "merge_parts" : "process_tiles";
}

void launch(const Call& call, const RowWork& work, const Pass& pass) {
  const auto given = [&](const std::optional<Array>& array, DType dtype) {
    return array ? *array : call.nothing(dtype);
  };
  const Kernel kernel = kernel_for(
      call.device(), pass.tiling.is_walked ? "cpu/spans.metal" : "rows.metal",
      kernel_name(pass), macros_of(work, pass));
  const uint64_t group_size = pass.tiling.group_size;
  const uint64_t groups = divide_rounding_up(pass.job.teams * pass.job.parts,
                                             group_size / pass.tiling.lanes);
  const DType element = work.x.dtype();
  const DType column_sum = dtype_or(pass.weight_sums, DType::float32);
  kernel.launch(
      kernel.plan(Groups{groups}, GroupSize{group_size}),
      {work.x,
       given(work.gradient ? work.gradient : work.row_gradient, element),
       given(work.weight, weight_dtype(work)),
       given(work.bias, weight_dtype(work)), given(work.labels, DType::int32),
       given(pass.measured, DType::float32), given(work.out, element),
       given(pass.parts, DType::float32), given(pass.weight_sums, column_sum),
       given(pass.bias_sums, column_sum),
       given(work.has_bad_label, DType::uint32), bytes_of(pass.job)},
      call.stream());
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
Array measure(const Call& call, const RowWork& work, Pass pass) {
  RowJob& job = pass.job;
  while (true) {
    Array parts = job.parts == 1 && !work.writes_elements
                      ? call.nothing(DType::float32)
                      : call.scratch({job.rows, job.parts, statistic_floats},
                                     DType::float32);
    pass.parts = parts;
    launch(call, work, pass);
    if (job.parts == 1) {
      return parts;
    }
    pass.stage = Stage::merge;
    pass.tiling = tiling_to_merge(call.tuning());
    pass.measured = parts;
    job.measured_parts = job.parts;
    job.parts =
        divide_rounding_up(job.parts, pass.tiling.packs * pass.tiling.lanes);
  }
}

/// More rows mean fewer partial sums of columns, but fewer teams.
uint64_t rows_per_team(const Call& call, const Pass& pass) {
  const Tiling& tiling = pass.tiling;
  const uint64_t most = divide_rounding_up(call.tuning().rows_per_sum, 2);
  const uint64_t busy =
      pass.job.rows * pass.job.parts * tiling.lanes / call.busy_threads();
  const uint64_t rows = std::min(std::max<uint64_t>(busy, 8), most);
  return divide_rounding_up(rows, tiling.rows) * tiling.rows;
}

void process_tiles(const Call& call, const RowWork& work, Pass pass) {
  const Tiling& tiling = pass.tiling;
  RowJob& job = pass.job;
  job.parts = divide_rounding_up(tiling.tiles, job.tiles_per_part);
  job.rows_per_team = static_cast<uint32_t>(
      work.dweight ? rows_per_team(call, pass) : tiling.rows);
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
  if (work.dweight) {
    pass.weight_sums = call.scratch({job.teams, job.columns}, DType::float32);
  }
  if (work.dbias) {
    pass.bias_sums = call.scratch({job.teams, job.columns}, DType::float32);
  }
  launch(call, work, pass);
  if (work.dweight && pass.weight_sums) {
    reduce_columns(call, "Sum", *pass.weight_sums, 0, *work.dweight);
  }
  if (work.dbias && pass.bias_sums) {
    reduce_columns(call, "Sum", *pass.bias_sums, 0, *work.dbias);
  }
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
  const Tiling held = tiling_to_hold(shape, call.tuning());
  if (held.tiles == 1) {
    process_tiles(call, work, {Stage::whole, held, job_of(work)});
    return;
  }
  if (shape.writes_elements && !shape.sums_columns &&
      held.tiles <= call.tuning().tiles_per_part &&
      work.x.size() / shape.columns >= call.busy_groups()) {
    Pass pass = {Stage::stream, held, job_of(work)};
    pass.job.tiles_per_part = static_cast<uint32_t>(held.tiles);
    launch(call, work, pass);
    return;
  }
  const Array measured = measure(
      call, work,
      in_parts(call, {Stage::measure, tiling_to_measure(shape, call.tuning()),
                      job_of(work)}));
  if (work.writes_elements) {
    process_tiles(call, work,
                  {Stage::apply, tiling_to_apply(shape, call.tuning()),
                   job_of(work), measured});
  }
}

}  // namespace metalloid::ops
