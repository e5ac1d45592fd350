#include "comparison.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "base/files.h"
#include "base/format.h"
#include "cuda_peer.h"
#include "report.h"
#include "runner.h"
#include "timing.h"

namespace metalloid::bench {
namespace {

constexpr double least_mean_ratio = 0.97;
constexpr double least_ratio = 0.90;
constexpr double most_launch_ratio = 1.3;

Sample device_sample(CudaPeer& peer, const Launcher& launch, int runs) {
  return [&peer, &launch, runs] {
    // With one run queued ahead, the device is never left waiting for the host.
    launch();
    return peer.device_seconds_of([&] {
      for (int run = 0; run < runs; ++run) {
        launch();
      }
    }) / runs;
  };
}

/// Prints one row, and returns our speed over the peer's.
double speed_ratio(CudaPeer& peer, const Workload& workload,
                   const Launcher& ours, const Launcher& theirs) {
  const double once = device_sample(peer, theirs, 1)();
  const int runs = std::clamp(static_cast<int>(3e-3 / once), 1, 50);
  const auto timings = time_interleaved(
      {device_sample(peer, ours, runs), device_sample(peer, theirs, runs)}, 21);
  return print_row(workload, timings[0], timings[1]);
}

/// The host's time to queue a saxpy of one group, ours over the driver's.
double launch_cost_ratio(const Device& device, CudaPeer& peer) {
  // Few enough that the driver's queue never fills and blocks the host.
  constexpr int launches = 400;
  constexpr int rounds = 101;
  const Array y = device.zeros({128}, DType::float32);
  const Array x = device.array(std::vector<float>(128, 1));
  const Kernel kernel = msl_kernel(device, "saxpy");
  const Plan plan = kernel.plan(Threads{32}, GroupSize{32});
  const Launcher bare = peer.launcher(
      {.name = "saxpy", .threads = {32}, .group_size = {32}, .scalars = {2.0F}},
      {y, x});
  const auto sample_of = [&](const auto& launch) -> Sample {
    return [&device, launch] {
      device.wait();
      return host_seconds_of([&] {
               for (int i = 0; i < launches; ++i) {
                 launch();
               }
             }) /
             launches;
    };
  };
  const auto timings = time_interleaved(
      {sample_of([&] { kernel.launch(plan, {y, x, 2.0F}); }), sample_of(bare)},
      rounds);
  if (y.to_vector<float>() !=
      std::vector<float>(128, 2.0F * 2 * launches * (rounds + 1))) {
    throw std::runtime_error("[bench] Some of the timed launches did not run.");
  }
  print(formatted("{:<16}{} {}", "one launch", cell_of(timings[0]),
                  cell_of(timings[1])));
  return timings[0].median_seconds / timings[1].median_seconds;
}

}  // namespace

bool compare_with_cuda(const Device& device, const Selection& selection) {
  CudaPeer peer(device);
  print(formatted("{}\n{:<16}{:>10} spread {:>10} spread   speed  our rate",
                  device.info().description, "", "MSL, us", "CUDA, us"));
  std::vector<double> ratios;
  bool is_right = true;
  for (const std::string& name : selection.workloads) {
    try {
      const Workload workload = make_workload(name, Scale::gpu);
      Runner runner(device, workload);
      const Launcher ours = runner.msl_launcher(workload.group_size);
      const Launcher theirs = peer.launcher(workload, runner.arrays());
      runner.verify(theirs, "CUDA");
      runner.verify(ours, "MSL");
      if (selection.verify_only) {
        print(formatted("{:<16}verified", name));
      } else {
        ratios.push_back(speed_ratio(peer, workload, ours, theirs));
      }
    } catch (const std::runtime_error& error) {
      print(formatted("{:<16}FAILED: {}", name, error.what()));
      is_right = false;
    }
  }
  if (ratios.empty()) {
    return is_right;
  }

  const double launch = launch_cost_ratio(device, peer);
  print(formatted("\nOver {} of {} kernels:", ratios.size(),
                  workload_names(Scale::gpu).size()));
  const bool met[] = {
      is_at_least("geometric mean", geometric_mean(ratios), least_mean_ratio),
      is_at_least("slowest", std::ranges::min(ratios), least_ratio),
      is_at_most("launch cost", launch, most_launch_ratio)};
  return is_right && met[0] && met[1] && met[2];
}

void measure_alone(const Device& device, const Selection& selection) {
  print(formatted("{}\n{:<16}{:>10} spread  rate", device.info().description,
                  "", "MSL, us"));
  for (const std::string& name : selection.workloads) {
    const Workload workload = make_workload(name, Scale::cpu);
    Runner runner(device, workload);
    const Launcher launch = runner.msl_launcher(workload.group_size);
    runner.verify(launch, "MSL");
    if (selection.verify_only) {
      print(formatted("{:<16}verified", name));
      continue;
    }
    const Sample sample = [&] {
      return host_seconds_of([&] {
        launch();
        device.wait();
      });
    };
    const Timing timing = time_interleaved({sample}, 9)[0];
    print(formatted("{:<16}{}  {}", name, cell_of(timing),
                    rate_of(workload, timing)));
  }
}

void write_cubins(const std::string& folder, const Selection& selection) {
  constexpr int hopper = 90;
  std::filesystem::create_directories(folder);
  for (const std::string& name : selection.workloads) {
    write_file_atomically(formatted("{}/{}.msl.cubin", folder, name),
                          msl_source(name).compile_cubin(name, hopper));
    write_file_atomically(formatted("{}/{}.cuda.cubin", folder, name),
                          peer_cubin(name, hopper));
  }
}

}  // namespace metalloid::bench
