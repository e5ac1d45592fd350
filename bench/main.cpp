#include <CLI/CLI.hpp>
#include <cstdio>

#include "comparison.h"
#include "cpu_comparison.h"
#include "workloads.h"

namespace {

int run(int argc, char** argv) {
  using namespace metalloid;
  CLI::App app(
      "Times MSL kernels beside the same algorithms in CUDA or OpenCL.");
  bench::Selection selection;
  std::string device_name;
  std::string cubin_folder;
  app.add_option("workloads", selection.workloads, "By default, all")
      ->check(CLI::IsMember(bench::workload_names(bench::Scale::cpu)));
  app.add_option("--device", device_name, "By default, the best one");
  app.add_flag("--verify-only", selection.verify_only, "Time nothing");
  app.add_option(
      "--cubins", cubin_folder,
      "Write both sides' sm_90 code to this folder, and run nothing");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const auto choose_all_for = [&](bench::Scale scale) {
    if (selection.workloads.empty()) {
      selection.workloads = bench::workload_names(scale);
    }
  };
  if (!cubin_folder.empty()) {
    choose_all_for(bench::Scale::gpu);
    bench::write_cubins(cubin_folder, selection);
    return 0;
  }
  const Device device =
      device_name.empty() ? Device::best() : Device::open(device_name);
  if (device.info().target == Target::cuda) {
    choose_all_for(bench::Scale::gpu);
    return bench::compare_with_cuda(device, selection) ? 0 : 1;
  }
  choose_all_for(bench::Scale::cpu);
  if (device.info().target == Target::cpu && !selection.verify_only) {
    return bench::compare_with_opencl(device, selection) ? 0 : 1;
  }
  bench::measure_alone(device, selection);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
