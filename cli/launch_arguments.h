#pragma once

#include <vector>

#include "cli/bindings.h"
#include "cli/json.h"
#include "cli/source_arguments.h"
#include "metalloid/device.h"

namespace metalloid::cli {

/// A kernel that is compiled and planned. No data file has been opened yet.
struct Launch {
  Kernel kernel;
  Plan plan;
  std::vector<Binding> bindings;
  bool takes_any_group_size = false;

  /// The source, what it includes, and the profile.
  std::vector<std::string> files;
};

/// The arguments that every command about one launch takes.
class LaunchArguments {
 public:
  std::vector<Option> options();

  /// Wrong usage is reported before anything is compiled.
  Launch prepare() const;

 private:
  struct Grid;

  Grid parse_grid() const;
  DeviceOptions parse_device_options() const;

  SourceArguments source_;
  BindingArguments bindings_;
  Option::Single threads_;
  Option::Single groups_;
  Option::Single group_size_;
  Option::Repeated threadgroup_memory_;
  bool partial_group_ = false;
  Option::Single device_;
  Option::Single profile_;
  Option::Single max_group_size_;
  Option::Single max_threads_per_axis_;
};

/// An object with the kernel, its device and the plan, and then `more`.
Json launch_json(const Kernel& kernel, const Plan& plan, Json::Members more);

}  // namespace metalloid::cli
