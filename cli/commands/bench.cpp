#include <memory>

#include "cli/buffers.h"
#include "cli/crash_guard.h"
#include "cli/exit_status.h"
#include "cli/measure_arguments.h"
#include "cli/option_values.h"

namespace metalloid::cli {
namespace {

struct BenchArguments : MeasureArguments {
  Option::Repeated references;
  Option::Single seconds;
};

/// NumPy saves bfloat16 as two plain bytes; other records are compared as such.
Array load_reference(const std::string& path) {
  const NpyArray file = read_npy(path);
  const NpyHeader& header = file.header;
  const bool is_bfloat = header.item_size_bytes == 2 && !header.has_fields();
  const DType dtype =
      header.dtype.value_or(is_bfloat ? DType::bfloat16 : DType::uint8);
  const Array array =
      Device::open("cpu").empty({file.data.size() / size_bytes(dtype)}, dtype);
  array.write(file.data);
  return array;
}

std::map<std::string, std::string> parse_references(
    const Option::Repeated& texts) {
  std::map<std::string, std::string> paths;
  for (const std::string& text : texts) {
    const OptionValue whole("--reference", text);
    const auto [name, path] = whole.assignment();
    if (!paths.emplace(name, path.text()).second) {
      whole.fail("for a buffer that has no reference yet");
    }
  }
  return paths;
}

void print_json(const Kernel& kernel, const BenchResult& result) {
  std::vector<Json> buffers;
  buffers.reserve(result.buffers.size());
  for (const BenchBuffer& buffer : result.buffers) {
    buffers.push_back(
        Json::object({{"name", buffer.name},
                      {"elements", buffer.elements},
                      {"elements_written", buffer.elements_written},
                      {"is_output", buffer.is_output},
                      {"matches_reference", buffer.matches_reference}}));
  }
  print(launch_json(kernel, result.plan,
                    {{"threads_run", result.plan.total_threads},
                     {"buffers", buffers},
                     {"samples", result.samples},
                     {"median_seconds", result.median_seconds},
                     {"min_seconds", result.min_seconds},
                     {"spread", result.spread},
                     {"bytes_moved", result.bytes_moved},
                     {"bytes_per_second", result.bytes_per_second},
                     {"copy_bytes_per_second", result.copy_bytes_per_second}}));
}

int bench(const BenchArguments& arguments, bool as_json) {
  BenchOptions options = {.tolerance = arguments.tolerance()};
  options.seconds =
      parse_amount("--seconds", arguments.seconds).value_or(options.seconds);
  const auto references = parse_references(arguments.references);
  const Launch launch = arguments.launch.prepare();
  const Kernel& kernel = launch.kernel;
  options.outputs = declared_outputs(launch);
  const auto measure = [&] {
    const Buffers buffers = load_buffers(kernel, launch.bindings);
    for (const auto& [name, path] : references) {
      options.reference.emplace(name, load_reference(path));
    }
    const BenchResult result =
        kernel.bench(launch.plan, buffers.arguments, options);
    if (as_json) {
      print_json(kernel, result);
    } else {
      print_report(kernel, to_string(result));
    }
    return kDone;
  };
  return guard_against_crash(kernel, measure, as_json);
}

}  // namespace

Command bench_command() {
  auto arguments = std::make_shared<BenchArguments>();
  std::vector<Option> options = arguments->options();
  options.push_back({"--reference", "NAME=FILE.npy",
                     "What a buffer must hold after one launch",
                     &arguments->references});
  options.push_back({"--seconds", "X", "About how long to go on timing",
                     &arguments->seconds});
  return {"bench", "Verify a launch, then time it; saves no array",
          "metalloid bench twice.metal --threads 1000000 --in x=x.npy "
          "--out y=y.npy:1000000 --reference y=expected.npy",
          std::move(options),
          [arguments](bool as_json) { return bench(*arguments, as_json); }};
}

}  // namespace metalloid::cli
