#include "backend/cpu/host/cpu_quota.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

#include "base/checked.h"

namespace metalloid::backend::cpu {
namespace {

/// The groups from `top` down are the folders of `folder`.
struct CgroupMount {
  bool is_version_2;
  std::string top;
  std::string folder;
};

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// The kernel writes a space or a backslash in a path as three octal digits.
std::string unescaped_path(std::string path) {
  for (size_t at = 0; at + 3 < path.size(); ++at) {
    if (path[at] == '\\') {
      const int code = (path[at + 1] - '0') * 64 + (path[at + 2] - '0') * 8 +
                       (path[at + 3] - '0');
      path.replace(at, 4, 1, static_cast<char>(code));
    }
  }
  return path == "/" ? "" : path;
}

std::vector<CgroupMount> cgroup_mounts(const std::string& root) {
  // The usual places, where a sandbox may list no mounts.
  std::vector<CgroupMount> mounts = {{true, "", "/sys/fs/cgroup"},
                                     {false, "", "/sys/fs/cgroup/cpu"}};
  std::ifstream file(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string word;
    std::string top;
    std::string folder;
    std::string type;
    std::string options;
    fields >> word >> word >> word >> top >> folder;
    while (fields >> word && word != "-") {
    }
    fields >> type >> word >> options;
    if (type == "cgroup2" || (type == "cgroup" && lists_cpu(options))) {
      mounts.push_back(
          {type == "cgroup2", unescaped_path(top), unescaped_path(folder)});
    }
  }
  return mounts;
}

std::optional<uint64_t> quota_of(const std::string& folder, bool is_version_2) {
  std::ifstream file(folder +
                     (is_version_2 ? "/cpu.max" : "/cpu.cfs_quota_us"));
  int64_t quota = 0;
  int64_t period = 0;
  if (!(file >> quota) || quota <= 0) {
    return std::nullopt;
  }
  if (!is_version_2) {
    file = std::ifstream(folder + "/cpu.cfs_period_us");
  }
  if (!(file >> period) || period <= 0) {
    return std::nullopt;
  }
  return divide_rounding_up(static_cast<uint64_t>(quota),
                            static_cast<uint64_t>(period));
}

}  // namespace

std::optional<uint64_t> cores_in_quota(const std::string& root) {
  std::string group_in_1;
  std::string group_in_2;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(groups, number, ':') &&
       std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (controllers.empty() || lists_cpu(controllers)) {
      (controllers.empty() ? group_in_2 : group_in_1) = path;
    }
  }
  std::optional<uint64_t> least;
  for (const CgroupMount& mount : cgroup_mounts(root)) {
    std::string group = (mount.is_version_2 ? group_in_2 : group_in_1) + "/";
    if (!group.starts_with(mount.top + "/")) {
      continue;
    }
    // Every group up to the top may have a quota.
    for (group.erase(0, mount.top.size()); !group.empty();
         group.resize(group.rfind('/') + 1)) {
      group.pop_back();
      const std::string folder = (root + mount.folder).append(group);
      if (const auto cores = quota_of(folder, mount.is_version_2)) {
        least = std::min(*cores, least.value_or(*cores));
      }
    }
  }
  return least;
}

}  // namespace metalloid::backend::cpu
