#include <iostream>
#include <memory>

#include "cli/buffers.h"
#include "cli/crash_guard.h"
#include "cli/exit_status.h"
#include "cli/launch_arguments.h"

namespace metalloid::cli {
namespace {

std::string type_name(const NpyHeader& header) {
  return header.dtype ? std::string(name_of(*header.dtype))
                      : "void" + std::to_string(8 * header.item_size_bytes);
}

void print_json(const Launch& launch, const std::vector<Result>& results) {
  std::vector<Json> outputs;
  for (const Result& result : results) {
    outputs.push_back(Json::object({{"name", result.name},
                                    {"path", result.path},
                                    {"dtype", type_name(result.header)},
                                    {"shape", result.header.shape}}));
  }
  print(launch_json(launch.kernel, launch.plan, {{"outputs", outputs}}));
}

void print_text(const Launch& launch, const std::vector<Result>& results) {
  const uint64_t slices = launch.plan.slice_count();
  std::cout << "Ran " << launch.kernel.name() << " on "
            << launch.kernel.device().name() << ": threads "
            << to_string(launch.plan.threads) << " in groups of "
            << to_string(launch.plan.group_size) << ", " << slices
            << (slices == 1 ? " dispatch.\n" : " dispatches.\n");
  for (const Result& result : results) {
    std::cout << "Saved " << result.name << " to " << result.path << ": "
              << type_name(result.header) << ' '
              << to_string(result.header.shape) << ".\n";
  }
}

void warn_of_unsaved_changes(const Buffers& buffers) {
  for (const WritableInput& input : buffers.writable_inputs) {
    if (input.has_changed()) {
      std::cerr << input.binding.label()
                << "Warning: the kernel changed this array, and it is not "
                   "saved. Use --inout in place of --in to save it as '"
                << input.binding.path << "'.\n";
    }
  }
}

int run(const Launch& launch, bool as_json) {
  const Buffers buffers = load_buffers(launch.kernel, launch.bindings);
  check_destinations(buffers.results, launch);
  launch.kernel.launch(launch.plan, buffers.arguments);
  launch.kernel.device().wait();
  save_results(buffers.results);
  (as_json ? print_json : print_text)(launch, buffers.results);
  warn_of_unsaved_changes(buffers);
  return kDone;
}

}  // namespace

Command run_command() {
  auto arguments = std::make_shared<LaunchArguments>();
  return {"run", "Run a kernel on .npy files",
          "metalloid run saxpy.metal --threads 1024 --in x=x.npy "
          "--inout y=y.npy --set a=2.5",
          arguments->options(), [arguments](bool as_json) {
            const Launch launch = arguments->prepare();
            return guard_against_crash(
                launch.kernel, [&] { return run(launch, as_json); }, as_json);
          }};
}

}  // namespace metalloid::cli
