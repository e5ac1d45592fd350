#include "ops/rows/columns.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/kernels.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

/// A level shrinks the rows at least this much, unless it is the last.
constexpr uint64_t min_steps_per_band = 32;

/// Narrow rows are folded until this many threads read neighbouring packs.
constexpr uint64_t min_packs_per_step = 128;

/// The fewest teams in a group, so that a SIMD group reads neighbouring packs.
constexpr uint64_t min_teams = 32;

/// The columns that a team of one takes: a page of each row.
constexpr uint64_t strip_columns = 1024;
constexpr uint64_t min_strip_columns = 16;

/// kernels/column_job.h has the same layout.
struct ColumnJob {
  int64_t origin;
  int64_t slab_stride;
  int64_t step_stride;
  int64_t column_stride;
  uint64_t width;
  uint64_t bands;
  uint64_t steps_per_band;
  uint64_t whole_steps;
  uint64_t tail;
  uint64_t is_last_level;
};

struct SlabAxis {
  uint64_t length = 1;
  int64_t stride = 0;
};

/// A view as three axes, of which the middle one is reduced.
struct Slabs {
  Span span;
  SlabAxis outer;
  SlabAxis rows;
  SlabAxis inner;
};

/// Axes from `begin` to `end` as one, if their strides allow it.
std::optional<SlabAxis> joined(const Array& x, size_t begin, size_t end) {
  SlabAxis whole;
  for (size_t axis = end; axis-- > begin;) {
    const SlabAxis next = {x.shape()[axis], x.strides()[axis]};
    if (whole.length == 1) {
      whole = next;
    } else if (next.length == 1 ||
               next.stride ==
                   whole.stride * static_cast<int64_t>(whole.length)) {
      whole.length *= next.length;
    } else {
      return std::nullopt;
    }
  }
  return whole;
}

Slabs dense_slabs(const Array& memory, uint64_t outer, uint64_t rows,
                  uint64_t inner) {
  return {{memory},
          {outer, static_cast<int64_t>(rows * inner)},
          {rows, static_cast<int64_t>(inner)},
          {inner, 1}};
}

Slabs slabs_of(const Call& call, const Array& x, size_t axis) {
  const Shape& shape = x.shape();
  const auto outer = joined(x, 0, axis);
  const auto inner = joined(x, axis + 1, shape.size());
  if (outer && inner && !x.is_contiguous() && x.size() != 0) {
    return {span_of(x), *outer, {shape[axis], x.strides()[axis]}, *inner};
  }
  const auto at = shape.begin() + static_cast<ptrdiff_t>(axis);
  return dense_slabs(
      contiguous(call, x),
      std::accumulate(shape.begin(), at, uint64_t{1}, std::multiplies()), *at,
      std::accumulate(at + 1, shape.end(), uint64_t{1}, std::multiplies()));
}

/// The elements that a thread can read at once, wherever a step starts.
uint64_t widest_pack(const Slabs& slabs, uint64_t step_stride, uint64_t width) {
  if (slabs.inner.stride != 1) {
    return 1;
  }
  const Array& memory = slabs.span.memory;
  uint64_t pack =
      aligned_elements(memory, pack_bytes / size_bytes(memory.dtype()));
  const int64_t slab_stride = slabs.outer.length > 1 ? slabs.outer.stride : 0;
  for (const uint64_t offset :
       {static_cast<uint64_t>(slabs.span.origin),
        static_cast<uint64_t>(slab_stride), step_stride, width}) {
    pack = std::gcd(pack, offset);
  }
  return pack;
}

/// How many rows are read as one step. Folding also aligns rows of odd width.
uint64_t fold_for(const Slabs& slabs, uint64_t pack) {
  const uint64_t inner = slabs.inner.length;
  if (slabs.inner.stride != 1 ||
      slabs.rows.stride != static_cast<int64_t>(inner)) {
    return 1;
  }
  const uint64_t room = slabs.rows.length / min_steps_per_band;
  const uint64_t aligning = pack / std::gcd(pack, inner);
  uint64_t fold = aligning <= room ? aligning : 1;
  while (fold * inner < min_packs_per_step * pack && 2 * fold <= room) {
    fold *= 2;
  }
  return fold;
}

/// Eight packs of eight leave a GPU too few registers to load them all at once.
uint64_t steps_at_once(uint64_t columns) {
  return columns == 1 ? 16 : columns == 8 ? 4 : 8;
}

struct Level {
  ColumnJob job;
  uint64_t pack;

  /// The threads of a team. They leave one partial result for their band, so
  /// fewer levels follow.
  uint64_t sharers;
};

Level plan_level(const Call& call, const Slabs& slabs, bool is_first,
                 const Array& out) {
  const uint64_t rows = slabs.rows.length;
  const uint64_t inner = slabs.inner.length;
  const uint64_t best_pack = is_first ? widest_pack(slabs, 0, 0) : 1;
  const uint64_t packs = out.size() * rows / best_pack;
  const uint64_t steps_each =
      std::max(std::min<uint64_t>(packs / call.busy_threads() / 8 * 8,
                                  call.tuning().rows_per_sum),
               min_steps_per_band);
  const bool is_short = rows <= std::max(steps_each, 2 * min_steps_per_band);
  const uint64_t max_sharers =
      is_short ? 1 : std::max<uint64_t>(call.tuning().max_lanes / min_teams, 1);
  // Folded rows need another level, which a small array does not repay.
  const bool may_end = rows <= steps_each * max_sharers;
  const uint64_t fold = is_short || (may_end && packs <= call.busy_threads())
                            ? 1
                            : fold_for(slabs, best_pack);
  const bool is_last = is_short || (may_end && fold == 1);
  const uint64_t sharers = std::min(
      max_sharers, std::bit_ceil(divide_rounding_up(rows / fold, steps_each)));
  const uint64_t steps_per_band = steps_each * sharers;
  const int64_t step_stride = slabs.rows.stride * static_cast<int64_t>(fold);
  const uint64_t pack = std::min(
      best_pack,
      widest_pack(slabs, static_cast<uint64_t>(step_stride), fold * inner));
  return {
      {.origin = slabs.span.origin,
       .slab_stride = slabs.outer.stride,
       .step_stride = step_stride,
       .column_stride = slabs.inner.stride,
       .width = fold * inner,
       .bands = is_last ? 1 : divide_rounding_up(rows / fold, steps_per_band),
       .steps_per_band = is_last ? rows : steps_per_band,
       .whole_steps = rows / fold,
       .tail = rows % fold * inner,
       .is_last_level = is_last ? 1U : 0U},
      is_last ? aligned_elements(out, pack) : pack,
      sharers};
}

}  // namespace

void reduce_columns(const Call& call, std::string_view operation,
                    const Array& x, size_t axis, const Array& out) {
  Slabs slabs = slabs_of(call, x, axis);
  for (bool is_first = true;; is_first = false) {
    const auto [job, pack, sharers] = plan_level(call, slabs, is_first, out);
    const bool is_last = job.is_last_level != 0;
    const uint64_t results = slabs.outer.length * job.bands * job.width;
    const Array partials = is_last ? call.nothing(DType::float32)
                                   : call.scratch({results, 2}, DType::float32);
    const bool in_strips = call.tuning().max_lanes == 1 &&
                           job.column_stride == 1 &&
                           job.width >= min_strip_columns;
    const uint64_t columns_each = in_strips ? strip_columns : pack;
    const uint64_t teams =
        sharers == 1 ? call.tuning().group_size
                     : std::max(call.tuning().group_size / sharers, min_teams);
    const Kernel kernel = kernel_for(
        call.device(), in_strips ? "cpu/strips.metal" : "columns.metal",
        in_strips ? "reduce_strips" : "reduce_columns",
        Macros()
            .set("OPERATION", operation)
            .set("ELEMENT", is_first ? x.dtype() : out.dtype())
            .set("RESULT", out.dtype())
            .set("IS_FIRST_LEVEL", is_first ? 1U : 0U)
            .set("PACK", columns_each)
            .set("IS_SHARED", sharers > 1 ? 1U : 0U)
            .set("STEPS_AT_ONCE", steps_at_once(columns_each)));
    const GroupSize group{
        in_strips ? 1 : std::min(teams, kernel.max_group_size() / sharers),
        sharers};
    const Threads threads{slabs.outer.length * job.bands *
                              divide_rounding_up(job.width, columns_each),
                          sharers};
    kernel.launch(kernel.plan(threads, group),
                  {slabs.span.memory, partials,
                   is_last ? out : call.nothing(out.dtype()), bytes_of(job)},
                  call.stream());
    if (is_last) {
      return;
    }
    const uint64_t inner = slabs.inner.length;
    slabs = dense_slabs(partials, slabs.outer.length,
                        job.bands * job.width / inner, inner);
  }
}

}  // namespace metalloid::ops
