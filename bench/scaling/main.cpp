// How the CPU back end scales with cores and with the size of a launch.
#include <sys/resource.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "base/format.h"
#include "base/process.h"
#include "metalloid/metalloid.h"
#include "report.h"

namespace {

using namespace metalloid;
using namespace metalloid::bench;

constexpr uint32_t turns = 256;
constexpr uint32_t multiplier = 747796405;
constexpr uint64_t groups = 4096;
constexpr uint32_t group_size = 256;

// A group's threads each scramble their position, and it stores the sum.
constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;
kernel void scramble(device uint* sums, constant uint& multiplier, constant uint& turns,
                     uint i [[thread_position_in_grid]],
                     uint group [[threadgroup_position_in_grid]],
                     uint local [[thread_index_in_threadgroup]]) {
  threadgroup uint values[256];
  uint x = i;
  for (uint turn = 0; turn < turns; ++turn) x = (x ^ x >> 15) * multiplier;
  values[local] = x;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (local == 0) {
    uint sum = 0;
    for (uint t = 0; t < 256; ++t) sum += values[t];
    sums[group] = sum;
  }
})";

uint32_t expected_sum(uint64_t group) {
  std::vector<uint32_t> values(group_size);
  for (uint32_t local = 0; local < group_size; ++local) {
    values[local] = static_cast<uint32_t>(group * group_size + local);
  }
  uint32_t sum = 0;
  for (uint32_t turn = 0; turn < turns; ++turn) {
    sum = 0;
    for (uint32_t& x : values) {
      sum += x = (x ^ x >> 15) * multiplier;
    }
  }
  return sum;
}

/// Prints the median seconds, and the peak kilobytes beyond the buffer.
void measure(uint64_t count) {
  const Device device = Device::open("cpu");
  const Kernel kernel = device.compile(source).kernel("scramble");
  const Array sums = device.zeros({count}, DType::uint32);
  const Plan plan = kernel.plan(Groups{count}, GroupSize{group_size});
  const auto launch = [&] { kernel.launch(plan, {sums, multiplier, turns}); };
  launch();
  for (uint64_t group = 0; group < count; ++group) {
    if (static_cast<const uint32_t*>(sums.data())[group] !=
        expected_sum(group)) {
      throw std::runtime_error("[bench] scramble gave a wrong result.");
    }
  }
  const Timing timing =
      time_interleaved({[&] { return host_seconds_of(launch); }}, 5)[0];
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  usage.ru_maxrss /= 1024;
#endif
  print(formatted("{} {}", timing.median_seconds,
                  static_cast<uint64_t>(usage.ru_maxrss) - count * 4 / 1024));
}

struct Cost {
  double seconds = 0;
  double kilobytes = 0;
};

/// The number of threads is fixed when a process first opens the CPU.
Cost cost_in_child(const std::string& program, int threads, uint64_t count) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread reads it.
  setenv("METALLOID_THREADS", std::to_string(threads).c_str(), 1);
  const ProcessResult result = run_process(
      {program, "--groups", std::to_string(count)}, std::chrono::minutes(10));
  if (!result.succeeded()) {
    throw std::runtime_error("[bench] A measurement failed: " + result.output);
  }
  size_t end = 0;
  const double seconds = std::stod(result.output, &end);
  const Cost cost = {seconds, std::stod(result.output.substr(end))};
  print(formatted(
      "{} core(s) {:>10} threads {:8.1f} ms {:8.0f} kB beyond the buffer",
      threads, count * group_size, cost.seconds * 1e3, cost.kilobytes));
  return cost;
}

/// By launches of 1,024 threads. It is known on Linux only.
double threads_woken_by_small_launches() {
  const Device device = Device::open("cpu");
  const Kernel kernel = device.compile(source).kernel("scramble");
  const Array sums = device.zeros({4}, DType::uint32);
  for (int launch = 0; launch < 100; ++launch) {
    kernel.launch(kernel.plan(Groups{4}, GroupSize{group_size}),
                  {sums, multiplier, 1U});
  }
  std::error_code elsewhere;
  const auto tasks = std::distance(
      std::filesystem::directory_iterator("/proc/self/task", elsewhere), {});
  return elsewhere ? NAN : static_cast<double>(tasks - 1);
}

bool compare(const std::string& program) {
  // This also keeps the compile out of the children's peaks.
  const double woken = threads_woken_by_small_launches();
  const Cost one = cost_in_child(program, 1, groups);
  const Cost two = cost_in_child(program, 2, groups);
  const Cost larger = cost_in_child(program, 2, 10 * groups);
  // Peaks differ by a few pages from run to run.
  const bool met[] = {
      is_at_most("threads woken", woken, 0),
      is_at_least("two cores", one.seconds / two.seconds, 1.8),
      is_at_most("10x, time", larger.seconds / two.seconds, 11),
      is_at_most("10x, memory", larger.kilobytes / two.kilobytes, 1.03)};
  return met[0] && met[1] && met[2] && met[3];
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 3 && std::string_view(argv[1]) == "--groups") {
      measure(std::stoull(argv[2]));
      return 0;
    }
    return compare(argv[0]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
