#pragma once

#include <optional>
#include <string>
#include <vector>

namespace metalloid::check {

struct ProjectWaivers {
  std::string path;
  std::vector<std::string> waivers;
};

/// `waive` under `[tool.metalloid]`, of the first pyproject.toml from the
/// working folder upwards that has that table. One that cannot be read is an
/// ArgumentError.
std::optional<ProjectWaivers> find_project_waivers();

}  // namespace metalloid::check
