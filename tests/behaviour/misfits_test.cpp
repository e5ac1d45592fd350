#include "support/fixture.h"

// Rules 12 and 13, and writes through const. tests/python has the many cases.
namespace metalloid::test {
namespace {

constexpr std::string_view misfit_source = R"(
kernel void firsts(device float* y, device const float3* rows,
                   uint i [[thread_position_in_grid]]) { y[i] = rows[i].x; }

[[required_threads_per_threadgroup(4)]]
kernel void numbered(device uint* y, uint i [[thread_position_in_grid]],
                     uint place [[thread_index_in_threadgroup]]) { y[i] = place; }

using Out = device uint*;
kernel void forced(device const uint* x, device uint* step) { *Out(x) += *step; }
)";

class Misfits : public DeviceTest {};
METALLOID_ON_EVERY_DEVICE(Misfits);

TEST_P(Misfits, AnAxisThatTheKernelCannotSee) {
  const Kernel kernel = compile(misfit_source).kernel("firsts");
  const Array y = device().zeros({3, 4}, DType::float32);
  const Array rows = device().zeros({12, 4}, DType::float32);
  const Plan plan = kernel.plan(Threads{3, 4});
  EXPECT_TRUE(throws<LaunchError>([&] { kernel.launch(plan, {y, rows}); },
                                  {{"4 threads on axis y", "uint2"}, 2, 1}));
  EXPECT_FALSE(kernel.check(plan, {y, rows}).ok());
}

TEST_P(Misfits, RowsOfThreeUnlessTheyAreBoundAsTheyAre) {
  const Kernel kernel = compile(misfit_source).kernel("firsts");
  const Array y = poisoned({3}, DType::float32);
  const Array rows =
      device()
          .array(std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
          .reshape({4, 3});
  const Plan plan = kernel.plan(Threads{3});
  EXPECT_TRUE(throws<ArgumentError>([&] { kernel.launch(plan, {y, rows}); },
                                    {{"rows of 3", "(4, 3)"}}));
  kernel.launch(plan, {y, strided(rows)});
  EXPECT_TRUE(all_equal(y, std::vector<float>{0, 4, 8}));
}

TEST_P(Misfits, AGroupSizeOtherThanTheRequiredOne) {
  const Kernel kernel = compile(misfit_source).kernel("numbered");
  EXPECT_TRUE(throws<LaunchError>([&] { kernel.plan(Groups{1}, GroupSize{8}); },
                                  {{"required_threads"}, 8, 4}));
  const Array y = poisoned({6}, DType::uint32);
  kernel.launch(kernel.plan(Threads{6}), {y});
  EXPECT_TRUE(all_equal(y, std::vector<uint32_t>{0, 1, 2, 3, 0, 1}));
}

TEST_P(Misfits, OnlyWhatIsWrittenMustBeWritable) {
  const Kernel kernel = compile(misfit_source).kernel("forced");
  const Array x = device().array(std::vector<uint32_t>{1});
  const Array step = device().array(std::vector<uint32_t>{2}).read_only();
  const Plan plan = kernel.plan(Threads{1});
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { kernel.launch(plan, {x.read_only(), step}); }, {{"read-only"}}));
  kernel.bench(plan, {x, step}, {.seconds = 0});
  kernel.launch(plan, {x, step});
  EXPECT_TRUE(all_equal(x, std::vector<uint32_t>{3}));
}

}  // namespace
}  // namespace metalloid::test
