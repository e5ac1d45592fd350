#include "kernel.h"

#include <algorithm>
#include <map>

namespace metalloid::python {
namespace {

uint64_t plan_generation = 0;

std::map<std::string, uint64_t>& launches_by_name() {
  static auto& counts = *new std::map<std::string, uint64_t>;
  return counts;
}

}  // namespace

void bind_launch_counts(nb::module_& module) {
  module.def(
      "launch_counts",
      [] {
        nb::dict counts;
        for (const auto& [name, count] : launches_by_name()) {
          if (count != 0) {
            counts[name.c_str()] = count;
          }
        }
        return counts;
      },
      "How many times this process has called each kernel, by name.");
}

Plan Grid::plan(const Kernel& kernel) const {
  if (!group_size) {
    return takes_any_size ? kernel.plan(Threads(size), any_group_size, options)
                          : kernel.plan(Threads(size), options);
  }
  const GroupSize group(*group_size);
  return counts_groups ? kernel.plan(Groups(size), group, options)
                       : kernel.plan(Threads(size), group, options);
}

bool Grid::operator==(const Grid& other) const {
  return size == other.size && counts_groups == other.counts_groups &&
         group_size == other.group_size &&
         takes_any_size == other.takes_any_size &&
         options.partial_group == other.options.partial_group &&
         options.threadgroup_memory == other.options.threadgroup_memory;
}

PyKernel::PyKernel(const PyLibrary& library, std::string name,
                   Constants constants)
    : source_(library.source),
      host_device_(library.host_device),
      name_(std::move(name)),
      constants_(std::move(constants)),
      first_(compile_for(host_device_)),
      compiled_{{first_.device(), first_}},
      launches_(launches_by_name()[name_]) {}

Kernel PyKernel::compile_for(const Device& device) const {
  return without_gil(
      [&] { return device.compile(source_).kernel(name_, constants_); });
}

Kernel PyKernel::on(const Device& device) {
  for (const auto& [hardware, kernel] : compiled_) {
    if (hardware == device) {
      return kernel;
    }
  }
  Kernel kernel = compile_for(device);
  compiled_.emplace_back(device, kernel);
  return kernel;
}

std::shared_ptr<const Plan> PyKernel::plan(const Kernel& kernel,
                                           const Grid& grid, bool is_lenient) {
  const DeviceInfo* hardware = &kernel.device().info();
  if (kept_.hardware != hardware || kept_.generation != plan_generation ||
      kept_.is_lenient != is_lenient || kept_.grid != grid) {
    auto made = std::make_shared<const Plan>(
        is_lenient ? lenient_plan(kernel, grid) : grid.plan(kernel));
    kept_ = {grid, hardware, is_lenient, plan_generation, std::move(made)};
  }
  return kept_.plan;
}

Plan PyKernel::lenient_plan(const Kernel& kernel, Grid grid) {
  try {
    return grid.plan(kernel);
  } catch (const LaunchError&) {
    grid.options.partial_group = true;
  }
  Plan plan = grid.plan(kernel);
  warn_once("", "[launch] '" + name_ + "' works by groups, but its grid of " +
                    to_string(plan.threads) +
                    " threads is smaller than one group of " +
                    to_string(plan.group_size) +
                    ". It runs as on Metal. If groups were meant, multiply the "
                    "grid by the group's size.");
  return plan;
}

bool PyKernel::launch_on_cupy(nb::handle positional, nb::handle keywords) {
  // Taken out, since another thread may call while this one launches.
  CupyCall call = std::exchange(cupy_call_, std::nullopt).value_or(CupyCall());
  const bool has_launched = call.launch(*this, positional, keywords);
  cupy_call_ = std::move(call);
  return has_launched;
}

void PyKernel::forget_plans() { ++plan_generation; }

void PyKernel::warn_once(std::string_view topic, const std::string& message) {
  if (std::find(warned_.begin(), warned_.end(), topic) == warned_.end()) {
    warned_.emplace_back(topic);
    warn(message);
  }
}

}  // namespace metalloid::python
