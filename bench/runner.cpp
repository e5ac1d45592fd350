#include "runner.h"

#include <stdexcept>

#include "base/embedded.h"
#include "base/format.h"

namespace metalloid {
std::span<const EmbeddedFile> bench_kernel_files();
}

namespace metalloid::bench {

Source msl_source(const std::string& name, bool unchecked) {
  const std::string file = name + ".metal";
  return Source::from_text(
      find_embedded(bench_kernel_files(), file).value(),
      {.file_name = "bench/kernels/" + file, .unchecked = unchecked});
}

Kernel msl_kernel(const Device& device, const std::string& name) {
  return device.compile(msl_source(name)).kernel(name);
}

Runner::Runner(const Device& device, const Workload& workload)
    : device_(device), workload_(workload), result_(workload.output) {
  const auto upload = [&](const Buffer& buffer) {
    arrays_.push_back(device.empty({buffer.bytes.size() / 4}, buffer.dtype));
    arrays_.back().write(buffer.bytes);
  };
  upload(workload.output);
  for (const Buffer& input : workload.inputs) {
    upload(input);
  }
}

Launcher Runner::msl_launcher(const Size3& group_size, bool unchecked) const {
  const Kernel kernel = device_.compile(msl_source(workload_.name, unchecked))
                            .kernel(workload_.name);
  const Plan plan =
      kernel.plan(Threads(workload_.threads), GroupSize(group_size));
  std::vector<Argument> arguments(arrays_.begin(), arrays_.end());
  for (const Scalar& scalar : workload_.scalars) {
    std::visit([&](auto value) { arguments.emplace_back(value); }, scalar);
  }
  return [=] { kernel.launch(plan, arguments); };
}

void Runner::verify(const Launcher& launch, std::string_view side) {
  arrays_[0].write(workload_.output.bytes);
  launch();
  arrays_[0].read(result_.bytes);
  if (const uint64_t wrong = workload_.count_wrong(workload_, result_)) {
    throw std::runtime_error(
        formatted("[bench] {} in {} gave {} wrong results.", workload_.name,
                  side, wrong));
  }
}

}  // namespace metalloid::bench
