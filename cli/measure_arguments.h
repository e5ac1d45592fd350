#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/launch_arguments.h"

namespace metalloid::cli {

/// What `tune` and `bench` both take.
struct MeasureArguments {
  std::vector<Option> options();
  ResultTolerance tolerance() const;

  LaunchArguments launch;
  Option::Single relative_tolerance;
  Option::Single absolute_tolerance;
};

/// One number that is not negative, if the option was given.
std::optional<double> parse_amount(std::string_view option,
                                   const Option::Single& text);

/// The names of the parameters that are given an --out.
std::vector<std::string> declared_outputs(const Launch& launch);

/// The text of what was measured, under a line that names kernel and device.
void print_report(const Kernel& kernel, const std::string& text);

}  // namespace metalloid::cli
