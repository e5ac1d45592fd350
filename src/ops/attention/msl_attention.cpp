#include "ops/attention/msl_attention.h"

#include <algorithm>
#include <bit>

#include "ops/kernels.h"
#include "ops/matrix_tuning.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

constexpr uint64_t simd_groups = 4;
constexpr uint64_t group_size = simd_groups * simd_width;

// kernels/attention_job.h has the same two layouts.
struct View {
  int64_t origin = 0;
  int64_t batch = 0;
  int64_t head = 0;
  int64_t row = 0;
  int64_t column = 0;
};

struct AttentionJob {
  View q, k, v, mask, out;
  uint64_t key_heads;
  uint64_t heads_per_key_head;
  uint64_t queries;
  uint64_t keys;
  int64_t causal_offset;
  uint64_t keys_per_part;
  uint32_t parts;
  float scale;
};
static_assert(sizeof(AttentionJob) <= 256, "CUDA passes no more by value");

View view_of(const Array& array) {
  const Strides& strides = array.strides();
  return {span_of(array).origin, strides[0], strides[1], strides[2],
          strides[3]};
}

class Launcher {
 public:
  Launcher(const Call& call, const Attention& work, const MatrixTuning& tuning)
      : call_(call),
        work_(work),
        tuning_(tuning),
        dtype_(work.q.dtype()),
        batch_(work.q.shape()[0]),
        dim_(work.q.shape()[3]),
        value_dim_(work.v.shape()[3]),
        pack_(std::min({pack_along(work.q, 3), pack_along(work.k, 3),
                        pack_along(work.v, 3)})) {
    const uint64_t key_heads = work.k.shape()[1];
    const uint64_t keys = work.k.shape()[2];
    job_ = {.q = view_of(work.q),
            .k = view_of(work.k),
            .v = view_of(work.v),
            .mask = work.mask ? view_of(*work.mask) : View{},
            .out = view_of(work.out),
            .key_heads = key_heads,
            .heads_per_key_head = work.q.shape()[1] / key_heads,
            .queries = work.q.shape()[2],
            .keys = keys,
            .causal_offset =
                work.causal_offset.value_or(static_cast<int64_t>(keys)),
            .keys_per_part = keys,
            .parts = 1,
            .scale = work.scale};
  }

  /// False if the shape or the device does not suit simdgroup matrices.
  bool run_tiles() const {
    const uint64_t widest = std::max(dim_, value_dim_) * size_bytes(dtype_);
    const uint64_t keys = widest <= 256 ? 32 : widest <= 512 ? 16 : 8;
    const uint64_t simd_queries = widest <= 256 ? 16 : 8;
    const uint64_t memory_bytes =
        keys * size_bytes(dtype_) *
        (8 * divide_rounding_up(dim_, 8) +
         8 * divide_rounding_up(value_dim_, 8) + 2 * row_padding);
    if (job_.queries <= 8 || dim_ == 0 || std::max(dim_, value_dim_) > 256 ||
        job_.keys > max_keys_per_part ||
        !may_use_simdgroups(call_, tuning_, group_size, memory_bytes)) {
      return false;
    }
    const Kernel kernel =
        kernel_for(call_.device(), "attention_tiles.metal", "attend",
                   macros()
                       .set("SIMD_GROUPS", simd_groups)
                       .set("SIMD_QUERIES", simd_queries)
                       .set("KEYS", keys));
    const uint64_t groups =
        batch_ * work_.q.shape()[1] *
        divide_rounding_up(job_.queries, simd_groups * simd_queries);
    std::vector<Argument> arguments = arrays();
    arguments.emplace_back(bytes_of(job_));
    kernel.launch(kernel.plan(Groups{groups}, GroupSize{group_size}), arguments,
                  call_.stream());
    return true;
  }

  /// With `only_mends`, only for the results that hold a NaN.
  void run_rows(bool only_mends) {
    const bool has_groups = may_use_simdgroups(call_, tuning_, simd_width, 0);
    const uint64_t width = has_groups ? simd_width : 1;
    const uint64_t widest = std::max(dim_, value_dim_);
    const uint64_t row_count = job_.heads_per_key_head * job_.queries;
    const uint64_t rows = widest > 256 ? 1 : std::min<uint64_t>(row_count, 4);
    uint64_t units =
        batch_ * job_.key_heads * divide_rounding_up(row_count, rows);
    if (!only_mends) {
      // Into as many parts as a GPU runs at once. More would leave it half idle
      // at the end, and take longer to merge.
      cut_keys(std::max<uint64_t>(call_.busy_groups() * 12, 256) / units, 128);
    }
    units *= job_.parts;
    const Kernel kernel = kernel_for(
        call_.device(), "attention_rows.metal", "attend",
        macros()
            .set("WIDTH", width)
            .set("LANES", std::min(width, std::bit_ceil(divide_rounding_up(
                                              widest, pack_))))
            .set("ROWS", rows)
            .set("HAS_PARTS", job_.parts > 1)
            .set("ONLY_MENDS", only_mends));
    run_parts(kernel, has_groups ? kernel.plan(Groups{units}, GroupSize{width})
                                 : kernel.plan(Threads{units}));
  }

  /// False unless this is a CPU, with room on a thread's stack for such heads.
  bool run_lines() {
    const uint64_t widest = std::max(dim_, value_dim_);
    if (!uses_lines(call_, tuning_) || dim_ == 0 || widest > 640) {
      return false;
    }
    const uint64_t row_count = job_.heads_per_key_head * job_.queries;
    const bool is_few = row_count <= 8;
    const uint64_t rows = is_few         ? std::min<uint64_t>(row_count, 4)
                          : widest > 256 ? 32
                          : widest > 128 ? 64
                                         : 128;
    const uint64_t units =
        batch_ * job_.key_heads * divide_rounding_up(row_count, rows);
    cut_keys(64 / units, 2048);
    const Kernel kernel = kernel_for(
        call_.device(),
        is_few ? "cpu/attention_dots.metal" : "cpu/attention_blocks.metal",
        "attend",
        macros()
            .set("LINE", line_length())
            .set("ROWS", rows)
            .set("KEYS", widest > 256 ? 48U : 96U));
    run_parts(kernel, kernel.plan(Groups{units * job_.parts}, GroupSize{1}));
    return true;
  }

 private:
  /// Past this, a running sum in float32 starts to lose its terms.
  static constexpr uint64_t max_keys_per_part = uint64_t{1} << 20;

  void cut_keys(uint64_t wanted_parts, uint64_t least_keys) {
    const uint64_t parts = std::clamp<uint64_t>(wanted_parts, 1, 256);
    job_.keys_per_part = std::clamp(divide_rounding_up(job_.keys, parts),
                                    least_keys, max_keys_per_part);
    job_.parts = static_cast<uint32_t>(
        divide_rounding_up(job_.keys, job_.keys_per_part));
  }

  void run_parts(const Kernel& kernel, const Plan& plan) const {
    const Array records = job_.parts > 1
                              ? call_.scratch({work_.out.size() / value_dim_,
                                               job_.parts, value_dim_ + 2},
                                              DType::float32)
                              : call_.nothing(DType::float32);
    std::vector<Argument> arguments = arrays();
    arguments.insert(arguments.end(), {records, bytes_of(job_)});
    kernel.launch(plan, arguments, call_.stream());
    if (job_.parts > 1) {
      merge(records);
    }
  }

  void merge(const Array& records) const {
    const Kernel kernel = kernel_for(call_.device(), "attention_merge.metal",
                                     "merge", Macros().set("ELEMENT", dtype_));
    kernel.launch(
        kernel.plan(Threads{work_.out.size()}),
        {records, span_of(work_.out).memory, bytes_of(job_), value_dim_},
        call_.stream());
  }

  Macros macros() const {
    return Macros()
        .set("ELEMENT", dtype_)
        .set("MASK", work_.mask ? work_.mask->dtype() : DType::boolean)
        .set("HAS_MASK", work_.mask.has_value())
        .set("MAY_HIDE", work_.mask || work_.causal_offset)
        .set("DIM", dim_)
        .set("VALUE_DIM", value_dim_)
        .set("PACK", pack_);
  }

  std::vector<Argument> arrays() const {
    return {span_of(work_.q).memory, span_of(work_.k).memory,
            span_of(work_.v).memory,
            work_.mask ? span_of(*work_.mask).memory
                       : call_.nothing(DType::boolean),
            span_of(work_.out).memory};
  }

  const Call& call_;
  const Attention& work_;
  const MatrixTuning& tuning_;
  DType dtype_;
  uint64_t batch_;
  uint64_t dim_;
  uint64_t value_dim_;
  uint64_t pack_;
  AttentionJob job_ = {};
};

}  // namespace

void attend_in_msl(const Call& call, const Attention& attention,
                   const MatrixTuning& tuning) {
  Launcher launcher(call, attention, tuning);
  if (launcher.run_lines()) {
    return;
  }
  if (!launcher.run_tiles()) {
    launcher.run_rows(false);
  } else if (attention.mask || attention.causal_offset) {
    launcher.run_rows(true);
  }
}

}  // namespace metalloid::ops
