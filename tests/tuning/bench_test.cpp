#include "kernels.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

constexpr size_t count = 6144;

class Bench : public DeviceTest {
 protected:
  Kernel kernel(std::string_view name) const {
    return compile(measured_source).kernel(name);
  }

  BenchResult bench(std::string_view name, uint64_t threads,
                    const std::vector<Argument>& arguments,
                    BenchOptions options = {}) const {
    options.seconds = 0;
    return kernel(name).bench(kernel(name).plan(Threads(threads)), arguments,
                              options);
  }

  /// In float64, and on the host whatever the device.
  Array scaled(double factor) const {
    std::vector<double> products(values.begin(), values.end());
    for (double& product : products) {
      product *= factor;
    }
    return Device::open("cpu").array(products);
  }

  void SetUp() override { kernel("twice"); }

  std::vector<float> values = Random(1).floats(count, 1e-9, 2e-9);
};
METALLOID_ON_EVERY_DEVICE(Bench);

TEST_P(Bench, ReportsAVerifiedLaunchAndWritesNothing) {
  const Array y = upload(values);
  const BenchResult result =
      bench("twice", count, {y, upload(values)},
            {.outputs = {"0"}, .reference = {{"y", scaled(2)}}});
  EXPECT_TRUE(all_equal(y, values));
  EXPECT_EQ(result.plan.total_threads, count);
  EXPECT_EQ(result.bytes_moved, 8 * count);
  EXPECT_GE(result.samples, 5U);
  EXPECT_GT(result.min_seconds, 0);
  EXPECT_GE(result.median_seconds, result.min_seconds);
  EXPECT_DOUBLE_EQ(result.bytes_per_second * result.median_seconds,
                   8.0 * count);
  EXPECT_GT(result.copy_bytes_per_second, 0);
  EXPECT_NE(to_string(result).find(
                "y: all 6,144 elements written, matches its reference"),
            std::string::npos);
}

TEST_P(Bench, LeavesAloneAConstArrayThatACastWrites) {
  const Kernel forced = compile(R"(
kernel void k(device float* y, device const float* x, uint i [[thread_position_in_grid]]) {
  y[i] = ((device float*)x)[i] = 1;
})")
                            .kernel("k");
  const Array x = upload(values);
  forced.bench(forced.plan(Threads(count)), {poisoned<float>(count), x},
               {.outputs = {"y"}, .seconds = 0});
  EXPECT_TRUE(all_equal(x, values));
}

TEST_P(Bench, RefusesASliverOfTheWorkEvenIfTheOutputLooksRight) {
  const Array x = upload(values);
  const Array y = poisoned<float>(count);
  kernel("twice").launch(kernel("twice").plan(Threads(count)), {y, x});
  for (const uint64_t threads : {size_t{24}, count - 1}) {
    EXPECT_TRUE(throws<CheckError>(
        [&] { bench("twice", threads, {y, x}, {.outputs = {"y"}}); },
        {{"unwritten", "'y'", "not timed"}, threads, count}));
  }
  const BenchResult undeclared =
      bench("twice", 24, {device().zeros({count}, DType::float32), x});
  EXPECT_NE(to_string(undeclared).find("24 of 6,144 elements changed"),
            std::string::npos);
}

TEST_P(Bench, RefusesWrongResultsHoweverSmallTheValues) {
  const auto against = [&](const Array& reference, ResultTolerance tolerance) {
    return [=, this] {
      bench("twice", count, {poisoned<float>(count), upload(values)},
            {{"y"}, {{"y", reference}}, tolerance});
    };
  };
  EXPECT_TRUE(throws<CheckError>(against(scaled(2.01), {}),
                                 {{"6,144 of 6,144", "element 0"}}));
  EXPECT_NO_THROW(against(scaled(2.01), {.relative = 0.01})());
  EXPECT_NO_THROW(against(scaled(3), {.absolute = 1e-8})());
  EXPECT_TRUE(throws<CheckError>(against(scaled(NAN), {.absolute = 1e30})));
  EXPECT_TRUE(throws<ArgumentError>(against(scaled(2), {.relative = NAN})));
  EXPECT_TRUE(throws<ArgumentError>(against(poisoned<float>(5), {}),
                                    {.value = 5, .limit = count}));
}

TEST_P(Bench, RefusesStrayWritesAndOutputsThatCannotBePoisoned) {
  const Array x = upload(values);
  const Array y = upload(values);
  EXPECT_TRUE(throws<CheckError>(
      [&] { bench("twice", count, {y.view({count - 1}, {1}), x}); },
      {{"writes outside 'y'"}}));
  EXPECT_TRUE(all_equal(y, values));
  for (const char* name : {"x", "z"}) {
    EXPECT_TRUE(throws<ArgumentError>(
        [&] { bench("twice", count, {y, x}, {.outputs = {name}}); },
        {{name, "one of: 'y'"}}));
  }
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { bench("twice", count, {y, y}, {.outputs = {"y"}}); },
      {{"overlaps 'x'"}}));
}

TEST_P(Bench, KeepsStateAndAliasing) {
  const Array y = upload(values);
  const BenchResult result =
      bench("saxpy", count, {y, y, 2.0}, {.reference = {{"y", scaled(3)}}});
  EXPECT_EQ(result.buffers.at(0).elements_written, count);
  EXPECT_EQ(result.bytes_moved, 8 * count);
  EXPECT_TRUE(all_equal(y, values));
}

TEST_P(Bench, TimesTheWorkOnTheCallersStateEachTime) {
  // Each thread makes 20,000 dependent multiplications, which no device does in
  // under a nanosecond each four.
  const Array y = device().zeros({32}, DType::uint32);
  EXPECT_GT(bench("once", 32, {y}).min_seconds, 5e-6);
}

TEST_P(Bench, TakesNeitherPaddingNorPoisonValuesForUnwritten) {
  constexpr size_t n = 50;
  std::vector<double> thirds(n);
  for (size_t i = 0; i < n; ++i) {
    thirds[i] = static_cast<double>(i) / 3;
  }
  const Array halves = poisoned({2 * n}, DType::float16).view({n}, {2});
  const BenchResult result =
      bench("shapes", n,
            {poisoned<float>(4 * n), poisoned<uint8_t>(8 * n), strided(halves),
             poisoned<uint32_t>(n)},
            {.outputs = {"vectors", "pairs", "halves", "poisons"},
             .reference = {{"halves", upload(thirds)},
                           {"vectors", upload(std::vector<float>(4 * n, 1))}}});
  EXPECT_EQ(result.buffers.at(0).elements, 3 * n);
  EXPECT_EQ(result.buffers.at(1).elements, n);
}

}  // namespace
}  // namespace metalloid::test
