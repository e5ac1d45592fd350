#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cupy_call.h"
#include "values.h"

namespace metalloid::python {

/// The keywords of a launch that say which threads run.
struct Grid {
  Size3 size;
  bool counts_groups = false;
  std::optional<Size3> group_size;

  /// group_size="auto".
  bool takes_any_size = false;
  PlanOptions options;

  Plan plan(const Kernel& kernel) const;
  bool operator==(const Grid& other) const;
};

/// metalloid.Library: a source, compiled for each device that its arrays turn
/// out to be on. It and PyKernel rely on the GIL.
class PyLibrary {
 public:
  PyLibrary(Source source, Device host_device)
      : source(std::move(source)), host_device(std::move(host_device)) {}

  const Source source;

  /// Where host arrays run.
  const Device host_device;
  nb::dict kernels;
};

/// metalloid.Kernel.
class PyKernel {
 public:
  /// Compiles it for the host device.
  PyKernel(const PyLibrary& library, std::string name, Constants constants);

  const std::string& name() const { return name_; }
  const Source& source() const { return source_; }
  const Constants& constants() const { return constants_; }
  const Device& host_device() const { return host_device_; }

  /// They are the same on every device.
  const std::vector<Parameter>& parameters() const {
    return first_.parameters();
  }

  /// The kernel as first compiled, which answers for limits and plans.
  const Kernel& first() const { return first_; }

  /// Compiles it for this hardware if that has not been done.
  Kernel on(const Device& device);

  /// The last plan is kept. A lenient one warns where rule 7 would refuse.
  std::shared_ptr<const Plan> plan(const Kernel& kernel, const Grid& grid,
                                   bool is_lenient = false);

  /// Call it when an automatic group size may have changed.
  static void forget_plans();

  /// As CupyCall::launch().
  bool launch_on_cupy(nb::handle positional, nb::handle keywords);

  /// For each parameter, the last dtype of records that was found to fit it.
  std::vector<nb::object> fitting_layouts;

  void count_launch() { ++launches_; }

  /// Warns about each topic once.
  void warn_once(std::string_view topic, const std::string& message);

 private:
  struct KeptPlan {
    Grid grid;
    const DeviceInfo* hardware = nullptr;
    bool is_lenient = false;
    uint64_t generation = 0;
    std::shared_ptr<const Plan> plan;
  };

  Kernel compile_for(const Device& device) const;
  Plan lenient_plan(const Kernel& kernel, Grid grid);

  Source source_;
  Device host_device_;
  std::string name_;
  Constants constants_;
  Kernel first_;
  std::vector<std::pair<Device, Kernel>> compiled_;
  KeptPlan kept_;
  std::optional<CupyCall> cupy_call_;
  uint64_t& launches_;
  std::vector<std::string> warned_;
};

}  // namespace metalloid::python
