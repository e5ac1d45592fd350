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

/// For teams of several threads.
constexpr uint64_t min_sharers = 8;
constexpr uint64_t max_teams = 32;
constexpr uint64_t usual_group_size = 256;
constexpr uint64_t max_group_size = 512;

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
  uint64_t results;
  uint64_t split;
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

/// How a level's steps are shared out.
struct Sharing {
  uint64_t bands = 1;

  /// The threads of a team. They leave one partial result for their band, so
  /// fewer levels follow.
  uint64_t sharers = 1;
  uint64_t teams = 1;
};

/// What a level reads: so many packs side by side, in each of its steps.
struct Reading {
  uint64_t packs;
  uint64_t steps;
  uint64_t pack;
  uint64_t pack_bytes;

  uint64_t size_bytes() const { return packs * steps * pack_bytes; }
};

uint64_t group_limit(const Call& call) {
  return std::min<uint64_t>(max_group_size, call.tuning().max_lanes);
}

bool may_share(const Call& call) { return group_limit(call) >= 64; }

/// Nothing if one launch would leave the device idle, or its sums too long.
std::optional<Sharing> in_one_band(const Call& call, const Reading& reading) {
  const uint64_t busy = call.busy_threads();
  const uint64_t most_steps = call.tuning().rows_per_sum;
  const uint64_t short_steps = may_share(call) ? 16 : 2 * min_steps_per_band;
  if (reading.steps <= short_steps ||
      (reading.steps <= most_steps && reading.packs >= busy / 2)) {
    return Sharing{};
  }
  if (!may_share(call)) {
    return std::nullopt;
  }
  // A group reads this much of each row. Less wastes the memory's time, which
  // matters more the longer that a second launch is beside it.
  const uint64_t bytes = reading.size_bytes();
  const uint64_t run_bytes = bytes > 100 << 20  ? 128
                             : bytes > 16 << 20 ? 64
                             : bytes > 1 << 20  ? 32
                                                : 1;
  const uint64_t limit = group_limit(call);
  const uint64_t least_teams =
      std::min({divide_rounding_up(run_bytes, reading.pack_bytes), max_teams,
                limit / min_sharers});
  const uint64_t wanted =
      std::bit_ceil(divide_rounding_up(busy * 3 / 5, reading.packs));
  const uint64_t sharers = std::clamp(
      std::max(std::min(std::max<uint64_t>(wanted, 32),
                        std::bit_ceil(reading.steps / 16)),
               std::bit_ceil(divide_rounding_up(reading.steps, most_steps))),
      min_sharers, limit / least_teams);
  const uint64_t steps_each = divide_rounding_up(reading.steps, sharers);
  if (steps_each > most_steps ||
      (sharers < wanted && steps_each > 8 * steps_at_once(reading.pack))) {
    return std::nullopt;
  }
  return Sharing{.sharers = sharers,
                 .teams = std::max(std::min(usual_group_size, limit) / sharers,
                                   least_teams)};
}

/// The bands' threads are to fill the device a whole number of times.
Sharing in_bands(const Call& call, const Reading& reading) {
  const uint64_t most_steps =
      std::max<uint64_t>(call.tuning().rows_per_sum, min_steps_per_band);
  Sharing sharing;
  if (may_share(call)) {
    const uint64_t group_size = std::min(usual_group_size, group_limit(call));
    sharing.sharers = reading.pack_bytes < pack_bytes ? min_sharers : 16;
    sharing.teams = group_size / sharing.sharers;
  }
  const uint64_t threads = reading.packs * sharing.sharers;
  const uint64_t least =
      divide_rounding_up(reading.steps, most_steps * sharing.sharers);
  const uint64_t waves =
      divide_rounding_up(least * threads, call.busy_threads());
  const uint64_t most = divide_rounding_up(
      reading.steps, std::max(min_steps_per_band, 16 * sharing.sharers));
  sharing.bands =
      std::max(least, std::min(waves * call.busy_threads() / threads, most));
  return sharing;
}

struct Level {
  ColumnJob job;
  uint64_t pack;
  Sharing sharing;
};

/// `out_pack` is what the outputs are aligned to.
Level plan_level(const Call& call, const Slabs& slabs, bool is_first,
                 uint64_t out_pack) {
  const uint64_t rows = slabs.rows.length;
  const uint64_t inner = slabs.inner.length;
  const uint64_t best_pack = is_first ? widest_pack(slabs, 0, 0) : 1;
  const auto stride_of = [&](uint64_t fold) {
    return slabs.rows.stride * static_cast<int64_t>(fold);
  };
  const auto reading_of = [&](uint64_t fold, uint64_t limit) {
    const uint64_t pack =
        std::min({best_pack, limit,
                  widest_pack(slabs, static_cast<uint64_t>(stride_of(fold)),
                              fold * inner)});
    return Reading{slabs.outer.length * fold * inner / pack, rows / fold, pack,
                   pack * (is_first ? size_bytes(slabs.span.memory.dtype())
                                    : 2 * sizeof(float))};
  };
  // Folded rows need another level, which a small array does not repay.
  uint64_t fold = fold_for(slabs, best_pack);
  Reading reading = reading_of(1, out_pack);
  std::optional<Sharing> sharing;
  if (reading.size_bytes() <= 16 << 20 ||
      reading.pack >= reading_of(fold, best_pack).pack || fold == 1) {
    sharing = in_one_band(call, reading);
  }
  const bool is_last = sharing.has_value();
  if (is_last) {
    fold = 1;
  } else {
    reading = reading_of(fold, best_pack);
    sharing = in_bands(call, reading);
  }
  const uint64_t steps_per_band =
      divide_rounding_up(reading.steps, sharing->bands);
  const uint64_t bands =
      is_last ? 1 : divide_rounding_up(reading.steps, steps_per_band);
  return {{.origin = slabs.span.origin,
           .slab_stride = slabs.outer.stride,
           .step_stride = stride_of(fold),
           .column_stride = slabs.inner.stride,
           .width = fold * inner,
           .bands = bands,
           .steps_per_band = steps_per_band,
           .whole_steps = reading.steps,
           .tail = rows % fold * inner,
           .is_last_level = is_last ? 1U : 0U,
           .results = slabs.outer.length * bands * fold * inner},
          reading.pack,
          *sharing};
}

/// All but the operation that sets one kernel along columns apart from another.
struct ColumnForm {
  uint16_t pack;
  uint16_t sharers;
  uint16_t teams;
  DType element;
  DType result;
  bool is_first_level;
  bool in_strips;

  Kernel kernel(const Device& device, std::string_view operation) const {
    return kernel_for(device, in_strips ? "cpu/strips.metal" : "columns.metal",
                      in_strips ? "reduce_strips" : "reduce_columns",
                      Macros()
                          .set("OPERATION", operation)
                          .set("ELEMENT", element)
                          .set("RESULT", result)
                          .set("IS_FIRST_LEVEL", is_first_level)
                          .set("PACK", pack)
                          .set("SHARERS", sharers)
                          .set("TEAMS", teams)
                          .set("STEPS_AT_ONCE", steps_at_once(pack)));
  }
};

Plan plan_for(const Call& call, const Kernel& kernel, const ColumnForm& form,
              const ColumnJob& job) {
  const uint64_t teams =
      job.results / job.width * divide_rounding_up(job.width, form.pack);
  if (form.sharers > 1) {
    return kernel.plan(Groups{divide_rounding_up(teams, form.teams)},
                       GroupSize{form.teams * form.sharers});
  }
  return kernel.plan(Threads{teams},
                     GroupSize{std::min<uint64_t>(call.tuning().group_size,
                                                  kernel.max_group_size())});
}

}  // namespace

void reduce_columns(const Call& call, std::string_view operation,
                    const Array& x, size_t axis, const Array& out,
                    const std::optional<Array>& second_out) {
  const uint64_t out_pack =
      aligned_elements(second_out.value_or(out), aligned_elements(out, 8));
  Slabs slabs = slabs_of(call, x, axis);
  for (bool is_first = true;; is_first = false) {
    auto [job, pack, sharing] = plan_level(call, slabs, is_first, out_pack);
    job.split = out.size();
    const bool is_last = job.is_last_level != 0;
    const bool in_strips = call.tuning().max_lanes == 1 &&
                           job.column_stride == 1 &&
                           job.width >= min_strip_columns;
    const ColumnForm form = {
        .pack = static_cast<uint16_t>(in_strips ? strip_columns : pack),
        .sharers = static_cast<uint16_t>(sharing.sharers),
        .teams = static_cast<uint16_t>(sharing.teams),
        .element = is_first ? x.dtype() : out.dtype(),
        .result = out.dtype(),
        .is_first_level = is_first,
        .in_strips = in_strips};
    const Kernel& kernel = kernel_for(call.device(), operation, form);
    const Array partials = is_last
                               ? call.nothing(DType::float32)
                               : call.scratch({job.results, 2}, DType::float32);
    const auto if_last = [&](const std::optional<Array>& array) {
      return is_last && array ? *array : call.nothing(out.dtype());
    };
    kernel.launch(plan_for(call, kernel, form, job),
                  {slabs.span.memory, partials, if_last(out),
                   if_last(second_out), bytes_of(job)},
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
