// Runs softmax.metal on the best device, and checks every value of its result.

#include <metalloid/metalloid.h>

#include <chrono>
#include <cmath>
#include <iostream>
#include <limits>
#include <random>
#include <vector>

namespace {

using namespace metalloid;

constexpr uint32_t kRows = 4096;
constexpr uint32_t kColumns = 1000;
constexpr double kTolerance = 1e-5;

std::vector<float> random_values() {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 3);
  std::vector<float> values(size_t{kRows} * kColumns);
  for (float& value : values) {
    value = normal(random);
  }
  return values;
}

size_t count_wrong(const std::vector<float>& x, const std::vector<float>& y) {
  size_t wrong = 0;
  for (size_t start = 0; start < x.size(); start += kColumns) {
    double total = 0;
    for (size_t i = start; i < start + kColumns; ++i) {
      total += std::exp(double{x[i]});
    }
    for (size_t i = start; i < start + kColumns; ++i) {
      const double expected = std::exp(double{x[i]}) / total;
      wrong += std::abs(y[i] - expected) <= kTolerance * expected ? 0 : 1;
    }
  }
  return wrong;
}

bool run_and_verify() {
  const Device device = Device::best();
  std::cout << "Device:   " << device.name() << " ("
            << device.info().description << ")\n";

  const Kernel kernel = device.load("examples/softmax.metal").kernel("softmax");
  std::cout << "Compiled: the Metal kernel in examples/softmax.metal\n";

  const std::vector<float> values = random_values();
  const Array x = device.array(values);
  const Array y = device.array(
      std::vector(values.size(), std::numeric_limits<float>::quiet_NaN()));
  const Plan plan = kernel.plan(Groups{kRows}, GroupSize{32});

  const auto start = std::chrono::steady_clock::now();
  kernel.launch(plan, {x, y, kColumns});
  device.wait();
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;
  std::cout << "Ran:      softmax of " << kRows << " rows of " << kColumns
            << ", on " << plan.total_threads << " threads, in "
            << elapsed.count() << " ms\n";

  const size_t wrong = count_wrong(values, y.to_vector<float>());
  std::cout << (wrong == 0 ? "Verified: " : "FAILED:   ")
            << values.size() - wrong << " of " << values.size()
            << " values are within a relative " << kTolerance
            << " of a float64 reference\n";
  return wrong == 0;
}

}  // namespace

int main() {
  try {
    return run_and_verify() ? 0 : 1;
  } catch (const metalloid::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
