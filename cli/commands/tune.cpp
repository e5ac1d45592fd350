#include <iostream>
#include <memory>

#include "cli/buffers.h"
#include "cli/crash_guard.h"
#include "cli/exit_status.h"
#include "cli/measure_arguments.h"

namespace metalloid::cli {
namespace {

void show_progress(const TuneCandidate& candidate, uint64_t done,
                   uint64_t total) {
  std::cerr << '[' << done << '/' << total << "] " << to_string(candidate)
            << '\n';
}

void print_json(const Kernel& kernel, const TuneResult& result) {
  std::vector<Json> candidates;
  candidates.reserve(result.candidates.size());
  for (const TuneCandidate& candidate : result.candidates) {
    candidates.push_back(
        Json::object({{"group_size", candidate.group_size},
                      {"seconds", candidate.seconds},
                      {"rejection", text_or_null(candidate.rejection)}}));
  }
  print(
      launch_json(kernel, result.plan,
                  {{"group_size", result.plan.group_size},
                   {"seconds", result.seconds},
                   {"initial_group_size", result.initial_group_size},
                   {"initial_seconds", result.initial_seconds},
                   {"candidates", candidates},
                   {"storage_problem", text_or_null(result.storage_problem)}}));
}

int tune(const Launch& launch, const ResultTolerance& tolerance, bool as_json) {
  const Kernel& kernel = launch.kernel;
  const Buffers buffers = load_buffers(kernel, launch.bindings);
  const TuneResult result =
      kernel.tune(launch.plan, buffers.arguments,
                  {.outputs = declared_outputs(launch),
                   .allows_any_group_size = launch.takes_any_group_size,
                   .tolerance = tolerance,
                   .progress = show_progress});
  if (as_json) {
    print_json(kernel, result);
  } else {
    print_report(kernel, to_string(result));
  }
  return kDone;
}

}  // namespace

Command tune_command() {
  auto arguments = std::make_shared<MeasureArguments>();
  return {"tune", "Find the fastest group size, and keep it; saves no array",
          "metalloid tune saxpy.metal --threads 1000000 --in x=x.npy "
          "--inout y=y.npy --set a=2.5",
          arguments->options(), [arguments](bool as_json) {
            const ResultTolerance tolerance = arguments->tolerance();
            const Launch launch = arguments->launch.prepare();
            return guard_against_crash(
                launch.kernel, [&] { return tune(launch, tolerance, as_json); },
                as_json);
          }};
}

}  // namespace metalloid::cli
