#include "cpu_comparison.h"

#include <algorithm>
#include <list>
#include <stdexcept>

#include "base/format.h"
#include "opencl_device.h"
#include "report.h"

namespace metalloid::bench {
namespace {

constexpr double least_mean_ratio = 2;
constexpr double least_ratio = 0.9;

struct Peer {
  std::string name;
  Launcher launch;
};

Launcher launcher_of(const OpenClDevice& device, const std::string& file,
                     const Workload& workload, const Runner& runner) {
  std::vector<OpenClDevice::Handle> buffers;
  for (const Array& array : runner.arrays()) {
    buffers.push_back(device.wrap(array.data(), array.size() * 4));
  }
  return device.launcher(device.compile(file, workload.name), buffers,
                         workload.scalars, workload.threads,
                         workload.group_size);
}

/// Each form of the kernel that a device builds, and gets right.
std::vector<Peer> peers_of(const std::list<OpenClDevice>& devices,
                           const Workload& workload, Runner& runner) {
  std::vector<Peer> peers;
  for (const OpenClDevice& device : devices) {
    for (const std::string& file : OpenClDevice::files_of(workload.name)) {
      const std::string name = formatted("{}, {}", device.name(), file);
      try {
        const Launcher launch = launcher_of(device, file, workload, runner);
        runner.verify(launch, "OpenCL");
        peers.push_back({name, launch});
      } catch (const std::runtime_error& error) {
        print(formatted("  left out: {}: {}", name, error.what()));
      }
    }
  }
  if (peers.empty()) {
    throw std::runtime_error("[bench] No peer can run " + workload.name + ".");
  }
  return peers;
}

double compare(const Device& device, const std::list<OpenClDevice>& others,
               const Workload& workload) {
  Runner runner(device, workload);
  const Launcher ours = runner.msl_launcher(workload.group_size);
  const std::vector<Peer> peers = peers_of(others, workload, runner);
  runner.verify(ours, "MSL");
  std::vector<Sample> sides = {[&] { return host_seconds_of(ours); }};
  for (const Peer& peer : peers) {
    sides.emplace_back([&] { return host_seconds_of(peer.launch); });
  }
  const std::vector<Timing> timings = time_interleaved(sides, 41);
  const double ratio =
      print_row(workload, timings[0],
                *std::ranges::min_element(timings.begin() + 1, timings.end(),
                                          {}, &Timing::median_seconds));
  for (size_t index = 0; index < peers.size(); ++index) {
    print(formatted("{:33} {}  {}", "", cell_of(timings[index + 1]),
                    peers[index].name));
  }
  return ratio;
}

}  // namespace

bool compare_with_opencl(const Device& device, const Selection& selection) {
  const uint32_t threads = device.info().compute_units;
  std::list<OpenClDevice> others;
  for (OpenClDevice::Handle platform : OpenClDevice::platforms()) {
    const OpenClDevice& other = others.emplace_back(platform);
    if (other.threads() != threads) {
      throw std::runtime_error(
          formatted("[bench] {} has {} threads, and Metalloid {}. Set "
                    "POCL_MAX_PTHREAD_COUNT or METALLOID_THREADS.",
                    other.name(), other.threads(), threads));
    }
  }
  print(
      formatted("{}, {} threads\n{:<16}{:>10} spread {:>10} spread   "
                "speed  our rate",
                device.info().description, threads, "", "MSL, us", "peer, us"));
  std::vector<double> ratios;
  for (const std::string& name : selection.workloads) {
    ratios.push_back(compare(device, others, make_workload(name, Scale::cpu)));
  }
  print(formatted("\nOver {} of {} kernels, each beside its fastest peer:",
                  ratios.size(), workload_names(Scale::cpu).size()));
  const bool is_fast =
      is_at_least("geometric mean", geometric_mean(ratios), least_mean_ratio);
  return is_at_least("slowest", std::ranges::min(ratios), least_ratio) &&
         is_fast;
}

}  // namespace metalloid::bench
