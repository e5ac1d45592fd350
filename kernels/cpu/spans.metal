// Every operation along contiguous rows, for a CPU: one thread walks a span,
// which is a row or a part of one, in loops that the compiler vectorises. A
// tile of PACK elements stays in the cache between its two readings.

#include "cpu/running_sums.h"
#include "row_kernel.h"

// Enough independent sums to hide the latency of an addition, and few
// enough to stay in registers.
constant constexpr uint width = Op::sum_count <= 2 ? 32 : 16;

struct Span {
  ulong column;
  uint count;
};

inline Span span_of(ulong part, constant RowJob& job) {
  const ulong length = ulong(job.tiles_per_part) * PACK;
  return {part * length, uint(min(job.columns - part * length, length))};
}

// Calls work(i, lane) for each i below count.
template <typename Work>
inline void in_lanes(uint count, Work work) {
  ulong first = 0;
  for (; first + width <= count; first += width) {
    for (ulong lane = 0; lane < width; ++lane) {
      work(first + lane, lane);
    }
  }
  for (ulong lane = 0; lane < count % width; ++lane) {
    work(first + lane, lane);
  }
}

// Calls merge(lane, other) until lane 0 has had all the others. Loops of fixed
// lengths need no guards.
template <uint step = width / 2, typename Merge>
inline void in_pairs(Merge merge) {
  if constexpr (step > 0) {
    UNROLLED for (uint lane = 0; lane < step; ++lane) {
      merge(lane, lane + step);
    }
    in_pairs<step / 2>(merge);
  }
}

// A NaN is passed over here, and reaches the result through the sums.
inline float greater(float x, float peak) { return x > peak ? x : peak; }

struct FindPeaks {
  device const ELEMENT* x;
  thread float* peaks;

  void operator()(ulong i, ulong lane) const thread {
    peaks[lane] = greater(float(x[i]), peaks[lane]);
  }
};

inline float peak_of(device const ELEMENT* x, uint count) {
  float peaks[width];
  for (uint lane = 0; lane < width; ++lane) {
    peaks[lane] = -FLT_MAX;
  }
  in_lanes(count, FindPeaks{x, peaks});
  in_pairs([&](uint lane, uint other) {
    peaks[lane] = greater(peaks[other], peaks[lane]);
  });
  return peaks[0];
}

struct AddElements {
  device const ELEMENT* x;
  device const ELEMENT* gradient;
  device const WEIGHT* weight;
  Frame frame;
  thread RunningSums<Op, width>* sums;

  void operator()(ulong i, ulong lane) const thread {
    const float weighted =
        HAS_GRADIENT
            ? float(gradient[i]) * (HAS_WEIGHT ? float(weight[i]) : 1.0f)
            : 0.0f;
    sums->set(lane, Op::add(sums->get(lane), float(x[i]), weighted, frame));
  }
};

inline float4 sums_of(Buffers buffers, ulong row_start, Span tile,
                      Frame frame) {
  const ulong start = row_start + tile.column;
  device const ELEMENT* x = buffers.x + start;
  RunningSums<Op, width> sums;
  sums.fill(width, Op::start(Op::needs_peak ? peak_of(x, tile.count) : 0.0f));
  in_lanes(tile.count, AddElements{x, buffers.gradient + start,
                                   buffers.weight + tile.column, frame, &sums});
  // A copy with only fixed indices stays in registers.
  RunningSums<Op, width> all = sums;
  in_pairs([&](uint lane, uint other) {
    all.set(lane, Op::merge_siblings(all.get(lane), all.get(other)));
  });
  return all.get(0);
}

inline Statistic measure_span(Buffers buffers, ulong row, Span span,
                              constant RowJob& job) {
  Statistic part = {float4(0.0f), Frame{0.0f, 1.0f}, float(span.count), 0.0f};
  int round = 0;
  do {
    for (uint done = 0; done < span.count; done += PACK) {
      const Span tile = {span.column + done,
                         min(span.count - done, uint(PACK))};
      const float4 sums = sums_of(buffers, row * job.columns, tile, part.frame);
      part.sums = done == 0 ? sums : Op::merge(part.sums, sums);
    }
  } while (round++ < max_reframings && Op::reframe(part, job.eps));
  return part;
}

#if STAGE_MEASURE
ROW_KERNEL(measure_spans) {
  DECLARE_BUFFERS;
  const Place place = place_of(position, job);
  store_part(measure_span(buffers, place.team, span_of(place.part, job), job),
             place, buffers, job);
}
#else
inline Element element_at(Buffers buffers, ulong row_start, ulong column,
                          bool is_label) {
  return {float(buffers.x[row_start + column]),
          HAS_GRADIENT ? float(buffers.gradient[row_start + column]) : 0.0f,
          HAS_WEIGHT ? float(buffers.weight[column]) : 1.0f,
          HAS_BIAS ? float(buffers.bias[column]) : -0.0f, is_label};
}

// A thread takes the same span of `rows_per_team` rows.
ROW_KERNEL(process_spans) {
  DECLARE_BUFFERS;
  const Place place = place_of(position, job);
  const Span span = span_of(place.part, job);
  const ulong sums_start = place.team * job.columns + span.column;
  for (ulong i = 0; SUMS_WEIGHT && i < span.count; ++i) {
    buffers.weight_sums[sums_start + i] = 0.0f;
    if (SUMS_BIAS) {
      buffers.bias_sums[sums_start + i] = 0.0f;
    }
  }
  const ulong first_row = place.team * job.rows_per_team;
  const ulong end_row = min(first_row + job.rows_per_team, job.rows);
  for (ulong row = first_row; row < end_row; ++row) {
    const long label = load_label(buffers, row);
    const uint label_index =
        uint(min(ulong(label) - span.column, ulong(span.count)));
    const Op::Factors factors =
        Op::finish(STAGE_WHOLE ? measure_span(buffers, row, span, job)
                               : buffers.measured[row],
                   inputs_of(row, label, buffers, job));
    const ulong row_start = row * job.columns;
    for (uint i = 0; i < span.count; ++i) {
      const Element element = element_at(buffers, row_start, span.column + i,
                                         HAS_LABELS && i == label_index);
      out[row_start + span.column + i] = ELEMENT(Op::apply(factors, element));
#if SUMS_WEIGHT
      weight_sums[sums_start + i] +=
          element.gradient * Op::normalized(factors, element.x);
#endif
#if SUMS_BIAS
      bias_sums[sums_start + i] += element.gradient;
#endif
    }
  }
}
#endif
