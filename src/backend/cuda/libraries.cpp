#include "backend/cuda/libraries.h"

#include <filesystem>
#include <mutex>
#include <vector>

#include "base/environment.h"
#include "base/format.h"
#include "base/once_map.h"
#include "base/shared_library.h"

namespace metalloid::backend::cuda {
namespace {

struct AddedFolders {
  ForkSafeMutex mutex;
  std::vector<std::string> paths;
};

AddedFolders& added_folders() {
  static auto& folders = *new AddedFolders;
  return folders;
}

std::vector<std::string> folders_for(const std::string& major) {
  std::unique_lock lock(added_folders().mutex);
  std::vector<std::string> folders = added_folders().paths;
  lock.unlock();
  // These three are the toolkit's and conda's own variables.
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const auto root = environment_variable(name)) {
      folders.insert(folders.end(), {*root + "/lib64", *root + "/lib"});
    }
  }
  folders.insert(folders.end(), {"/usr/local/cuda/lib64",
                                 formatted("/usr/local/cuda-{}/lib64", major),
                                 "/opt/cuda/lib64"});
  return folders;
}

}  // namespace

void add_library_folder(std::string path) {
  const std::lock_guard lock(added_folders().mutex);
  added_folders().paths.push_back(std::move(path));
}

std::optional<std::string> find_nvidia_library(const std::string& name) {
  if (auto path = find_library(name)) {
    return path;
  }
  for (const auto& folder : folders_for(name.substr(name.rfind('.') + 1))) {
    std::string path = formatted("{}/{}", folder, name);
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace metalloid::backend::cuda
