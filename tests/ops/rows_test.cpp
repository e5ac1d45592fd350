#include <cfloat>
#include <future>
#include <latch>

#include "metalloid/linalg.h"
#include "ops/rows/tiling.h"
#include "problem.h"

namespace metalloid::test {
namespace {

using Rows = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Rows);

/// A GPU's strategies, which the CPU can run too.
const ops::Tuning gpu = ops::Tuning::for_target(Target::cuda);

/// The same in small: float32 rows of up to 1,024 are held, by a cluster eight
/// times that, and others are cut into parts. A gradient's limits are half.
constexpr ops::Tuning small = {
    .max_lanes = 64, .group_size = 64, .packs = 2, .tiles_per_part = 2};

ops::Tuning own_tuning(const Device& device) {
  return ops::Tuning::for_target(device.info().target);
}

/// One row for each way to go wrong in float32.
Problem hard_rows(uint64_t width, bool with_non_finite) {
  Random random(width);
  Values x;
  const auto add = [&](double mean, double spread, Values last = {}) {
    for (uint64_t i = last.size(); i < width; ++i) {
      x.push_back(mean + spread * random.real(-1, 1));
    }
    x.insert(x.end(), last.begin(), last.end());
  };
  for (const double mean : {0.0, 3.0, 2000.0, -1e6, 8e6}) {
    add(mean, 1);
  }
  for (const double size : {1e-30, 1e12, 1e19, 1e30, 3e38}) {
    add(0, size);
  }
  add(1e30, 1e24);
  add(0, 1, {1e25});
  add(0.1, 0);
  add(-3e30, 0);
  add(0, 0);
  add(-FLT_MAX, 0);
  if (with_non_finite) {
    add(0, 1, {INFINITY});
    add(0, 1, {-INFINITY});
    add(0, 1, {INFINITY, -INFINITY});
    add(0, 1, {NAN});
    add(-INFINITY, 0);
    add(-INFINITY, 0, {-5});
  }
  return {x, width, DType::float32};
}

TEST_P(Rows, EveryOperationOnNarrowRowsInSlices) {
  // 1,301 rows cross this limit as 2^27 + 1,000 cross Metal's.
  const Device lowered = device({.max_threads_per_axis = 128});
  const Problem problem = Problem::random(1301, 4, DType::bfloat16);
  for (const RowOp op : all_row_ops()) {
    EXPECT_TRUE(is_right(op, problem, lowered, gpu));
  }
}

TEST_P(Rows, FifteenThreadsEachRunAnotherOperation) {
  const Device on = device();
  const Problem problem = Problem::random(32, 4, DType::bfloat16);
  const Array twos = upload(std::vector<float>(128, 2));
  std::latch start(std::ssize(all_row_ops()) + 1);
  std::vector<std::future<testing::AssertionResult>> results;
  for (const RowOp op : all_row_ops()) {
    results.push_back(std::async(std::launch::async, [&, op] {
      start.arrive_and_wait();
      return is_right(op, problem, on, gpu);
    }));
  }
  start.arrive_and_wait();
  EXPECT_TRUE(all_close(ops::matmul(twos, twos, poisoning(on)), 512, {}));
  for (auto& result : results) {
    EXPECT_TRUE(result.get());
  }
}

TEST_P(Rows, HardValuesInHeldAndSplitRows) {
  for (const uint64_t width : {203, 1301}) {
    Problem problem = hard_rows(width, true);
    for (const RowOp op : {RowOp::softmax, RowOp::cross_entropy,
                           RowOp::layer_norm, RowOp::rms_norm_vjp}) {
      EXPECT_TRUE(is_right(op, problem, device(), small));
    }
    problem.eps = 0;
    EXPECT_TRUE(is_right(RowOp::layer_norm, problem, device(), small));
  }
}

TEST_P(Rows, WeightGradientsOfOddAndSplitRows) {
  for (const uint64_t width : {203, 1301}) {
    for (const uint64_t rows : {3, 75}) {
      EXPECT_TRUE(is_right(RowOp::layer_norm_vjp,
                           Problem::random(rows, width, DType::float32),
                           device(), small));
    }
    EXPECT_TRUE(is_right(RowOp::layer_norm_vjp, hard_rows(width, false),
                         device(), small));
  }
}

TEST_P(Rows, WalkedRowsAroundEveryChangeOfStrategy) {
  // A row is cut into parts past 4,096 columns.
  ops::Tuning walking = ops::Tuning::for_target(Target::cpu);
  walking.tiles_per_part = 2;
  for (const uint64_t width : {17, 32, 33, 2048, 2049, 4096, 4097, 9001}) {
    const Problem problem = hard_rows(width, true);
    for (const RowOp op :
         {RowOp::softmax, RowOp::cross_entropy, RowOp::layer_norm}) {
      EXPECT_TRUE(is_right(op, problem, device(), walking));
    }
    EXPECT_TRUE(is_right(RowOp::layer_norm_vjp,
                         Problem::random(75, width, DType::float32), device(),
                         walking));
  }
}

TEST_P(Rows, StreamedRows) {
  // A GPU streams only if each multiprocessor gets a row, and makes no clusters
  // of a launch that may be sliced.
  const Device lowered = device({.max_threads_per_axis = 4096});
  ops::Tuning streaming = small;
  streaming.tiles_per_part = 4;
  EXPECT_TRUE(is_right(RowOp::cross_entropy_vjp,
                       Problem::random(300, 2001, DType::float32), lowered,
                       streaming));
  for (const uint64_t width : {2001, 2048}) {
    const Values some = hard_rows(width, true).x;
    Values many;
    for (int copy = 0; copy < 10; ++copy) {
      many.insert(many.end(), some.begin(), some.end());
    }
    EXPECT_TRUE(is_right(RowOp::layer_norm, {many, width, DType::float32},
                         lowered, streaming));
  }
}

TEST_P(Rows, HardValuesInRowsThatTakeACluster) {
  // In this tuning, from 2 groups to 8. A device with no clusters streams them.
  for (const uint64_t width : {1100, 3001, 8192}) {
    for (const RowOp op : {RowOp::softmax, RowOp::layer_norm}) {
      EXPECT_TRUE(is_right(op, hard_rows(width, true), device(), small));
    }
  }
  EXPECT_TRUE(
      is_right(RowOp::layer_norm_vjp, hard_rows(3001, false), device(), small));
}

TEST_P(Rows, SlowVocabulariesOfRealModels) {
  for (const uint64_t width : {32000, 50257, 151936, 262144}) {
    const Problem problem = Problem::random(3, width, DType::bfloat16);
    for (const RowOp op :
         {RowOp::softmax, RowOp::cross_entropy_vjp, RowOp::rms_norm_vjp}) {
      EXPECT_TRUE(is_right(op, problem, device(), own_tuning(device())));
    }
  }
}

TEST_P(Rows, FitsTheGroupLimit) {
  for (const uint64_t limit : {896, 24}) {
    EXPECT_TRUE(is_right(RowOp::rms_norm,
                         Problem::random(3, 16384, DType::float32),
                         device({.max_group_size = limit}), gpu));
  }
}

TEST_P(Rows, SlowHardValuesOfEveryOperation) {
  for (const uint64_t width : {4, 9000}) {
    const Problem problem = hard_rows(width, true);
    for (const RowOp op : all_row_ops()) {
      // Float64 itself overflows in these rows' products.
      if (op != RowOp::prod && op != RowOp::softmax_vjp) {
        EXPECT_TRUE(is_right(op, problem, device(), own_tuning(device())));
      }
    }
  }
}

TEST_P(Rows, SlowWidthsAroundEveryChangeOfStrategy) {
  // One thread, part of a SIMD group, peeling, a SIMD group, a group, a
  // stream, parts.
  const std::vector<RowOp> all = all_row_ops();
  size_t turn = 0;
  for (const uint64_t change : {2, 16, 128, 512, 1024, 2048, 32768}) {
    for (const uint64_t width : {change - 1, change, change + 1}) {
      const DType dtype = turn % 2 == 0 ? DType::float16 : DType::bfloat16;
      const Problem problem = Problem::random(11, width, dtype);
      const bool is_large = change == 32768;
      // Each pair of width and operation is a compile, so they take turns.
      for (size_t count = 2; count > 0; --count) {
        const RowOp op = all[turn++ * 5 % all.size()];
        EXPECT_TRUE(is_right(is_large && op == RowOp::prod ? RowOp::sum : op,
                             problem, device(), is_large ? gpu : small));
      }
    }
  }
}

TEST_P(Rows, SlowMisalignedArraysAndManyParts) {
  Problem misaligned = Problem::random(5, 64, DType::float16);
  misaligned.offset = 1;
  EXPECT_TRUE(is_right(RowOp::layer_norm, misaligned, device(), gpu));
  EXPECT_TRUE(is_right(RowOp::rms_norm_vjp, misaligned, device(), gpu));

  // Two levels of merging, and weights too long for the cache.
  const Problem wide = Problem::random(2, (1 << 20) + 5, DType::float32);
  EXPECT_TRUE(is_right(RowOp::layer_norm_vjp, wide, device(), small));
}

TEST(Tiling, CoversEveryWidthWithinTheLimits) {
  uint64_t clusters = 0;
  for (uint64_t columns = 1; columns < 600000; columns += 1 + columns / 9999) {
    const uint64_t bits = hash_of(columns);
    const ops::RowShape shape = {.columns = columns,
                                 .widest_pack = (bits & 1) != 0 ? 4U : 8U,
                                 .aligned_pack = 4U >> ((bits >> 1) % 3),
                                 .writes_elements = (bits & 64) != 0,
                                 .has_gradient = (bits & 96) == 96,
                                 .sums_columns = (bits & 112) == 112,
                                 .sums_twice = (bits & 120) == 120,
                                 .has_exponentials = (bits & 40) == 8,
                                 .weight_bytes = (bits >> 20) % 3 * 4};
    const ops::Tuning tuning = {.max_lanes = 1U << ((bits >> 8) % 11),
                                .min_lanes = 1};
    const ops::Room room = {.cluster_size = (bits & 128) != 0 ? 8U : 1U,
                            .threadgroup_bytes = 32768};
    const ops::Tiling tiling =
        ops::tiling_to_hold(shape, tuning, room)
            .value_or(ops::tiling_to_apply(shape, tuning, room));
    const uint64_t edges = tiling.is_peeled ? tiling.pack - 1 : 0;
    const uint64_t tile = tiling.lanes * tiling.packs * tiling.pack;
    const bool is_cluster = tiling.lanes > tiling.group_size;
    clusters += is_cluster ? 1 : 0;
    ASSERT_TRUE(
        tiling.tiles * tile + edges >= columns &&
        (tiling.tiles - 1) * tile < columns &&
        tiling.whole_packs * tiling.lanes * tiling.pack + edges <= columns &&
        tiling.lanes <= tuning.max_lanes * room.cluster_size &&
        tiling.group_size <= tiling.thread_room && tiling.lanes >= 2 * edges &&
        tiling.pack <= shape.aligned_pack &&
        tiling.staged_bytes < room.threadgroup_bytes &&
        (tiling.is_peeled || columns % tiling.pack == 0) &&
        (is_cluster ? tiling.tiles == 1 && tiling.lanes % tiling.group_size == 0
                    : tiling.group_size % tiling.lanes == 0))
        << columns;
  }
  EXPECT_GT(clusters, 100);
}

}  // namespace
}  // namespace metalloid::test
