#include "backend/cuda/nvrtc.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <mutex>

#include "base/environment.h"
#include "base/files.h"
#include "base/format.h"
#include "base/once_map.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

// The first with C++20.
constexpr int oldest_major = 12;
// 12.1 lacks __builtin_bit_cast.
constexpr int oldest_version = 12040;
constexpr int invalid_option = 5;

using Clock = std::chrono::steady_clock;

int has_passed(void* deadline, void* /*reserved*/) {
  return Clock::now() >= *static_cast<Clock::time_point*>(deadline) ? 1 : 0;
}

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

/// NVRTC asks the loader for this library by name, which fails in a folder that
/// the loader does not search, unless it is loaded already.
SharedLibrary load_built_ins(const std::filesystem::path& nvrtc) {
  const std::string prefix =
      formatted("libnvrtc-builtins.so{}.", nvrtc.extension().string());
  std::error_code ignored;
  for (const auto& file :
       std::filesystem::directory_iterator(nvrtc.parent_path(), ignored)) {
    if (file.path().filename().string().starts_with(prefix)) {
      return SharedLibrary(file.path());
    }
  }
  return {};
}

std::string locate(int driver_major) {
  for (int major = driver_major; major >= oldest_major; --major) {
    if (auto path = find_nvidia_library(formatted("libnvrtc.so.{}", major))) {
      return *path;
    }
  }
  if (driver_major < oldest_major) {
    throw DeviceError(
        formatted("[compile] NVIDIA's driver is for CUDA {}, but {} is the "
                  "oldest that works. Install a newer driver.",
                  driver_major, oldest_major));
  }
  throw DeviceError(formatted(
      "[compile] CUDA kernels need NVRTC, and libnvrtc.so.{0} was not found. "
      "Install version {0} of the CUDA toolkit or of the package {1}, and put "
      "its folder on LD_LIBRARY_PATH.",
      driver_major,
      driver_major == 12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc"));
}

}  // namespace

void add_nvrtc_folder(std::string path) {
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

template <class... Arguments>
int Nvrtc::call(const char* symbol, Arguments... arguments) const {
  auto* function = library_.find<int(Arguments...)>(symbol);
  if (function == nullptr) {
    throw DeviceError(formatted(
        "[compile] NVRTC has no {}, so it is damaged. Install it again.",
        symbol));
  }
  return function(arguments...);
}

const Nvrtc& Nvrtc::get(int driver_major) {
  static auto& loaded = *new OnceMap<std::string, Nvrtc>;
  const std::string& path = path_for(driver_major);
  return loaded.get(path, [&] { return Nvrtc(path); });
}

const std::string& Nvrtc::path_for(int driver_major) {
  static auto& found = *new OnceMap<int, std::string>;
  const int major = std::min(driver_major, newest_major);
  return found.get(major, [&] { return locate(major); });
}

Nvrtc::Nvrtc(const std::string& path)
    : built_ins_(load_built_ins(path)), library_(path) {
  if (!library_) {
    throw DeviceError(
        formatted("[compile] NVRTC cannot be loaded ({}). Install it again.",
                  library_.failure()));
  }
  int major = 0;
  int minor = 0;
  call("nvrtcVersion", &major, &minor);
  version_ = major * 1000 + minor * 10;
  if (version_ < oldest_version) {
    throw DeviceError(formatted(
        "[compile] {} is NVRTC {}.{}, but 12.4 is the oldest that works. "
        "Install a newer one, such as the package nvidia-cuda-nvrtc-cu12, and "
        "put its folder first on LD_LIBRARY_PATH.",
        path, major, minor));
  }
}

std::string Nvrtc::fetch(void* program, const char* size_symbol,
                         const char* symbol) const {
  size_t size = 0;
  if (call(size_symbol, program, &size) != 0) {
    return {};
  }
  std::string bytes(size, '\0');
  return call(symbol, program, bytes.data()) == 0 ? bytes : std::string();
}

Nvrtc::Result Nvrtc::compile(const std::string& text,
                             const std::vector<std::string>& options,
                             std::chrono::seconds time_limit) const {
  Clock::time_point deadline = Clock::now() + time_limit;
  void* handle = nullptr;
  const char* const* no_headers = nullptr;
  if (call("nvrtcCreateProgram", &handle, text.c_str(), "<metalloid>", 0,
           no_headers, no_headers) != 0) {
    return {.log = "It could not create a program."};
  }
  const auto destroy = [this](void* program) {
    call("nvrtcDestroyProgram", &program);
  };
  const std::unique_ptr<void, decltype(destroy)> program(handle, destroy);

  if (version_ >= 12080) {
    call("nvrtcSetFlowCallback", handle, &has_passed,
         static_cast<void*>(&deadline));
  }

  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) {
    words.push_back(option.c_str());
  }
  const int status = call("nvrtcCompileProgram", handle,
                          static_cast<int>(words.size()), words.data());
  Result result = {
      .rejects_options = status == invalid_option,
      .was_stopped = status != 0 && Clock::now() >= deadline,
      .log = fetch(handle, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog")};
  std::erase(result.log, '\0');
  if (status == 0) {
    result.cubin = fetch(handle, "nvrtcGetCUBINSize", "nvrtcGetCUBIN");
    result.ptx = fetch(handle, "nvrtcGetPTXSize", "nvrtcGetPTX");
    result.ptx.resize(std::min(result.ptx.find('\0'), result.ptx.size()));
  }
  return result;
}

}  // namespace metalloid::backend::cuda
