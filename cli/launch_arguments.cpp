#include "cli/launch_arguments.h"

#include "cli/exit_status.h"
#include "cli/option_values.h"
#include "metalloid/detail/source_files.h"

namespace metalloid::cli {
namespace {

void add_group(std::vector<Option>& options, const std::string& heading,
               std::vector<Option> group) {
  for (Option& option : group) {
    option.group = heading;
    options.push_back(std::move(option));
  }
}

std::map<uint32_t, uint64_t> parse_threadgroup_memory(
    const Option::Repeated& texts) {
  std::map<uint32_t, uint64_t> sizes;
  for (const std::string& text : texts) {
    const bool has_index = text.find('=') != std::string::npos;
    const OptionValue whole("--threadgroup-memory",
                            has_index ? text : "0=" + text);
    const auto [name, bytes] = whole.assignment();
    const uint64_t index = whole.part(name).count();
    if (index > UINT32_MAX || !sizes.emplace(index, bytes.count()).second) {
      whole.fail("INDEX=BYTES for an index that is below 2^32 and given once");
    }
  }
  return sizes;
}

}  // namespace

struct LaunchArguments::Grid {
  Size3 size;
  bool counts_groups = false;
  std::optional<Size3> group_size;
  bool takes_any_group_size = false;
  PlanOptions options;

  Plan plan(const Kernel& kernel) const {
    if (counts_groups) {
      return kernel.plan(Groups(size), GroupSize(*group_size), options);
    }
    if (group_size) {
      return kernel.plan(Threads(size), GroupSize(*group_size), options);
    }
    return takes_any_group_size
               ? kernel.plan(Threads(size), any_group_size, options)
               : kernel.plan(Threads(size), options);
  }
};

std::vector<Option> LaunchArguments::options() {
  std::vector<Option> options;
  source_.add_options(options);
  source_.add_kernel_options(options);
  add_group(
      options, "Grid (give --threads or --groups)",
      {{"--threads", "X[,Y,Z]", "The grid, counted in threads", &threads_},
       {"--groups", "X[,Y,Z]", "The grid, counted in whole groups", &groups_},
       {"--group-size", "X[,Y,Z]|auto",
        "Threads in a group; auto if any size is right", &group_size_},
       {"--threadgroup-memory", "[INDEX=]BYTES",
        "The size of a [[threadgroup(INDEX)]] parameter", &threadgroup_memory_},
       {"--partial-group", "", "Confirm a grid smaller than one group",
        &partial_group_}});
  add_group(options, "Buffers (one for each parameter, by name or index)",
            bindings_.options());
  add_group(
      options, "Device",
      {{"--device", "NAME", "cpu, cuda, cuda:1, metal (default: the best)",
        &device_},
       {"--profile", "NAME|FILE.json",
        "Apply another device's limits, such as apple-m1-max's", &profile_},
       {"--max-group-size", "N", "Lower the limit on threads in a group",
        &max_group_size_},
       {"--max-threads-per-axis", "N",
        "Lower the size past which a grid is sliced", &max_threads_per_axis_}});
  return options;
}

LaunchArguments::Grid LaunchArguments::parse_grid() const {
  if (threads_.has_value() == groups_.has_value()) {
    throw UsageError(
        "[grid] Give exactly one of --threads X[,Y,Z] and --groups X[,Y,Z].");
  }
  Grid grid;
  grid.counts_groups = groups_.has_value();
  grid.size = groups_ ? OptionValue("--groups", *groups_).size()
                      : OptionValue("--threads", *threads_).size();
  grid.takes_any_group_size = group_size_ == "auto";
  if (group_size_ && !grid.takes_any_group_size) {
    grid.group_size = OptionValue("--group-size", *group_size_).size();
  }
  if (grid.counts_groups && !grid.group_size) {
    throw UsageError(
        "[--groups] A count of groups needs their size. Add --group-size "
        "X[,Y,Z].");
  }
  grid.options = {parse_threadgroup_memory(threadgroup_memory_),
                  partial_group_};
  return grid;
}

DeviceOptions LaunchArguments::parse_device_options() const {
  DeviceOptions options = {.profile = profile_};
  if (max_group_size_) {
    options.max_group_size =
        OptionValue("--max-group-size", *max_group_size_).count();
  }
  if (max_threads_per_axis_) {
    options.max_threads_per_axis =
        OptionValue("--max-threads-per-axis", *max_threads_per_axis_).count();
  }
  return options;
}

Launch LaunchArguments::prepare() const {
  const Grid grid = parse_grid();
  const DeviceOptions device_options = parse_device_options();
  std::vector<Binding> bindings = bindings_.parse();
  const Source source = source_.load();
  const Device device = device_ ? Device::open(*device_, device_options)
                                : Device::best(device_options);
  const Kernel kernel =
      device.compile(source).kernel(source_.kernel_name(source));
  std::vector<std::string> files = detail::included_files(source);
  files.push_back(source_.path());
  if (profile_) {
    files.push_back(*profile_);
  }
  return {kernel, grid.plan(kernel), std::move(bindings),
          grid.takes_any_group_size, std::move(files)};
}

Json launch_json(const Kernel& kernel, const Plan& plan, Json::Members more) {
  more.insert(more.begin(),
              {{"kernel", kernel.name()},
               {"device", kernel.device().name()},
               {"plan", Json::object({{"threads", plan.threads},
                                      {"groups", plan.groups},
                                      {"group_size", plan.group_size},
                                      {"total_threads", plan.total_threads},
                                      {"slices", plan.slice_count()}})}});
  return Json::object(more);
}

}  // namespace metalloid::cli
