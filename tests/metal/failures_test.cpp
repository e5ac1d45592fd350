// Each failure is first reproduced with a naive dispatch, then shown gone.
#include <numeric>

#include "base/format.h"
#include "metal/naive.h"
#include "support/checks.h"
#include "support/data.h"

namespace metalloid::test {
namespace {

using Failures = OnTheDouble;
using Words = std::vector<uint32_t>;

std::string counting_from(uint32_t first) {
  return formatted(
      "kernel void count(device uint* out, uint i [[thread_position_in_grid]]) "
      "{{ out[i] = i + {}; }}",
      first);
}

Words sequence(size_t count, uint32_t first) {
  Words values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Array start(const Kernel& kernel, const Plan& plan) {
  Array out = poisoned(kernel.device(), {plan.total_threads}, DType::uint32);
  kernel.launch(plan, {out});
  return out;
}

TEST_F(Failures, RowsLeftAtZeroPastTheGridLimit) {
  const std::string source = R"(
    kernel void rows(device uint* out, uint row [[threadgroup_position_in_grid]],
                     uint lane [[thread_index_in_threadgroup]]) {
      if (lane == 0) out[row] = row + 1;
    })";
  controls.grid_modulus = 1 << 16;
  constexpr uint64_t rows = (1 << 11) + 100;
  Words wrapped = sequence(100, 1);
  wrapped.resize(rows);
  EXPECT_EQ(naive.run(source, "rows", rows, rows * 32, 32), wrapped);

  const Kernel kernel = Device::open("metal", {.max_threads_per_axis = 65535})
                            .compile(source)
                            .kernel("rows");
  const Array out = poisoned(device, {rows}, DType::uint32);
  kernel.launch(kernel.plan(Groups{rows}, GroupSize{32}), {out});
  EXPECT_TRUE(all_equal(out, sequence(rows, 1)));
  EXPECT_EQ(device.limits().max_threads_per_axis.x, 0xffffffffU);
}

TEST_F(Failures, AGroupOf1024OnAPipelineLimitedTo896) {
  controls.pipeline_limit = 896;
  EXPECT_EQ(naive.run(counting_from(1), "count", 1024, 1024, 1024),
            Words(1024));

  const Kernel kernel = device.compile(counting_from(1)).kernel("count");
  EXPECT_EQ(kernel.max_group_size(), 896U);
  EXPECT_TRUE(
      throws<LaunchError>([&] { kernel.plan(Threads{1024}, GroupSize{1024}); },
                          {{"1,024", "896"}, 1024, 896}));
  controls.pipeline_limit = 96;
  const Kernel tight = device.compile(counting_from(1)).kernel("count");
  EXPECT_TRUE(
      all_equal(start(tight, tight.plan(Threads{10000})), sequence(10000, 1)));
}

TEST_F(Failures, TwoSourcesUnderOneName) {
  EXPECT_EQ(naive.run(counting_from(1), "count", 3, 3, 3), sequence(3, 1));
  EXPECT_EQ(naive.run(counting_from(100), "count", 3, 3, 3), sequence(3, 1));

  const Kernel first = device.compile(counting_from(1)).kernel("count");
  const Kernel second = device.compile(counting_from(100)).kernel("count");
  const Array a = start(first, first.plan(Threads{3}));
  const Array b = start(second, second.plan(Threads{3}));
  EXPECT_TRUE(all_equal(a, sequence(3, 1)));
  EXPECT_TRUE(all_equal(b, sequence(3, 100)));
}

TEST_F(Failures, ALibraryThatFailsToLoad) {
  // No other test has this source, whose library would be kept.
  controls.library_failure = "Compiler encountered an internal error";
  EXPECT_EQ(naive.run(counting_from(7), "count", 3, 3, 3), Words(3));

  const Library library = device.compile(counting_from(7));
  EXPECT_TRUE(throws<CompileError>([&] { library.kernel("count"); },
                                   {{"'count'", "internal error"}}));
  controls.library_failure.clear();
  const Kernel kernel = library.kernel("count");
  EXPECT_TRUE(
      all_equal(start(kernel, kernel.plan(Threads{3})), sequence(3, 7)));
}

TEST_F(Failures, AnAbortedCommandBuffer) {
  const Kernel kernel = device.compile(counting_from(1)).kernel("count");
  const Plan plan = kernel.plan(Threads{3});
  const Array out = device.zeros({3}, DType::uint32);
  for (const auto& [cause, code] :
       {std::pair{"Caused GPU Timeout Error", 2},
        std::pair{"Discarded (victim of GPU error/recovery)", 1}}) {
    controls.next_failure = cause;
    EXPECT_EQ(naive.run(counting_from(1), "count", 3, 3, 3), Words(3));

    controls.next_failure = cause;
    controls.next_failure_code = code;
    // More than a queue holds, so the failure is met before the wait.
    for (int launch = 0; launch < 100; ++launch) {
      kernel.launch(plan, {out});
    }
    EXPECT_TRUE(throws<DeviceError>(
        [&] { device.wait(); },
        {{"'count'", cause, code == 2 ? "watchdog" : "run it again"}}));
    EXPECT_TRUE(all_equal(start(kernel, plan), sequence(3, 1)));
  }
}

TEST_F(Failures, FortyBuffers) {
  std::string parameters;
  std::string sum;
  std::vector<Argument> arguments;
  uint32_t expected = 7 * 1000;
  for (uint32_t i = 0; i < 38; ++i) {
    parameters += formatted("device const uint* in{}, ", i);
    sum += formatted("in{0}[0] * {0} + ", i);
    arguments.emplace_back(device.array(Words{0, i + 5}).view({1}, {1}, 1));
    expected += (i + 5) * i;
  }
  const std::string source = formatted(
      "kernel void sum({}constant uint& last, device uint* out) "
      "{{ out[0] = {}last * 1000; }}",
      parameters, sum);
  EXPECT_EQ(naive.run(source, "sum", 1, 1, 1), Words(1));
  EXPECT_NE(naive.error().find("between 0 and 30"), std::string::npos);

  const Kernel kernel = device.compile(source).kernel("sum");
  const Array out = poisoned(device, {1}, DType::uint32);
  arguments.insert(arguments.end(), {7, out});
  kernel.launch(kernel.plan(Threads{1}), arguments);
  EXPECT_TRUE(all_equal(out, Words{expected}));
}

TEST_F(Failures, ASequenceRefusesAddressesThatMetalCannotFollow) {
  const Kernel kernel = device
                            .compile(R"(
    kernel void follow(device int* const device* table) { table[0][0] = 1; }
  )")
                            .kernel("follow");
  const Array table = device.zeros({1}, DType::uint64);
  Sequence launches(device);
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { launches.add(kernel, kernel.plan(Threads{1}), {table}); },
      {{"[record]", "holds addresses", "Metal"}}));
  EXPECT_EQ(launches.size(), 0U);
}

TEST_F(Failures, AnotherDevicesStreamIsRefused) {
  const Kernel kernel = device.compile(counting_from(1)).kernel("count");
  const Plan plan = kernel.plan(Threads{4});
  const std::vector<Argument> out = {device.zeros({4}, DType::uint32)};
  const Stream stream = Device::open("cpu").default_stream();
  const ExpectedError refusal = {{"stream is on cpu", "kernel is on metal"}};
  EXPECT_TRUE(throws<ArgumentError>([&] { kernel.launch(plan, out, stream); },
                                    refusal));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { kernel.check(plan, out, {}, stream); }, refusal));
}

}  // namespace
}  // namespace metalloid::test
