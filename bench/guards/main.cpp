// Times the benchmark's kernels with guards and without, in turns.
#include <cstdio>
#include <span>

#include "base/format.h"
#include "report.h"
#include "runner.h"

namespace metalloid::bench {
namespace {

constexpr int rounds = 15;

bool compare_with_unchecked(const Device& device) {
  const bool is_cpu = device.info().target == Target::cpu;
  const Scale scale = is_cpu ? Scale::cpu : Scale::gpu;
  const int repeats = is_cpu ? 1 : 20;
  print(formatted("{}\n{:<16}{:>10} spread {:>14} spread  cost",
                  device.info().description, "", "guards, us",
                  "unchecked, us"));
  std::vector<double> costs;
  for (const std::string& name : workload_names(scale)) {
    const Workload workload = make_workload(name, scale);
    Runner runner(device, workload);
    std::vector<Sample> sides;
    for (const bool unchecked : {false, true}) {
      const Launcher launch =
          runner.msl_launcher(workload.group_size, unchecked);
      runner.verify(launch, unchecked ? "unchecked MSL" : "MSL");
      sides.emplace_back([=] {
        return host_seconds_of([&] {
                 for (int count = 0; count < repeats; ++count) {
                   launch();
                 }
                 device.wait();
               }) /
               repeats;
      });
    }
    const std::vector<Timing> timings = time_interleaved(sides, rounds);
    costs.push_back(timings[0].median_seconds / timings[1].median_seconds);
    print(formatted("{:<16}{}     {}  {:.3f}", name, cell_of(timings[0]),
                    cell_of(timings[1]), costs.back()));
  }
  return is_at_most("Time with guards over time without, geometric mean",
                    geometric_mean(costs), is_cpu ? 1.10 : 1.03);
}

}  // namespace
}  // namespace metalloid::bench

/// The one argument is a device. Without it, the best is taken.
int main(int argc, char** argv) {
  using metalloid::Device;
  const std::span words(argv, static_cast<size_t>(argc));
  try {
    return metalloid::bench::compare_with_unchecked(
               argc > 1 ? Device::open(words[1]) : Device::best())
               ? 0
               : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
