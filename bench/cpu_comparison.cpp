#include "cpu_comparison.h"

#include <algorithm>
#include <stdexcept>

#include "base/format.h"
#include "pocl.h"
#include "report.h"

namespace metalloid::bench {
namespace {

constexpr double least_typical_ratio = 2;
constexpr double least_ratio = 0.8;

Launcher peer_of(const Pocl& pocl, const Workload& workload,
                 const Runner& runner) {
  std::vector<Pocl::Handle> buffers;
  for (const Array& array : runner.arrays()) {
    buffers.push_back(pocl.wrap(array.data(), array.size() * 4));
  }
  return pocl.launcher(pocl.compile(workload.name), buffers, workload.scalars,
                       workload.threads, workload.group_size);
}

}  // namespace

bool compare_with_pocl(const Device& device, const Selection& selection) {
  const Pocl pocl;
  const uint32_t threads = device.info().compute_units;
  if (pocl.threads() != threads) {
    throw std::runtime_error(
        formatted("[bench] PoCL has {} threads, and Metalloid {}. Set "
                  "POCL_MAX_PTHREAD_COUNT or METALLOID_THREADS.",
                  pocl.threads(), threads));
  }
  print(
      formatted("{}, {} threads, PoCL {}\n{:<16}{:>10} spread {:>10} spread   "
                "speed  our rate",
                device.info().description, threads, pocl.version(), "",
                "MSL, us", "PoCL, us"));
  std::vector<double> ratios;
  for (const std::string& name : selection.workloads) {
    const Workload workload = make_workload(name, Scale::cpu);
    Runner runner(device, workload);
    const Launcher ours = runner.msl_launcher(workload.group_size);
    const Launcher theirs = peer_of(pocl, workload, runner);
    runner.verify(theirs, "OpenCL");
    runner.verify(ours, "MSL");
    const auto timings =
        time_interleaved({[&] { return host_seconds_of(ours); },
                          [&] { return host_seconds_of(theirs); }},
                         41);
    ratios.push_back(print_row(workload, timings[0], timings[1]));
  }
  std::ranges::sort(ratios);
  const size_t count = ratios.size();
  print(formatted("\nOver {} of {} kernels:", count,
                  workload_names(Scale::cpu).size()));
  const bool met[] = {
      is_at_least("geometric mean", geometric_mean(ratios),
                  least_typical_ratio),
      is_at_least("median", (ratios[count / 2] + ratios[(count - 1) / 2]) / 2,
                  least_typical_ratio),
      is_at_least("slowest", ratios[0], least_ratio)};
  return met[0] && met[1] && met[2];
}

}  // namespace metalloid::bench
