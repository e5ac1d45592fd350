#include "backend/cuda/jit_link.h"

#include <array>
#include <memory>

#include "backend/cuda/libraries.h"
#include "base/format.h"
#include "base/once_map.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

constexpr int jit_link_ptx_input = 2;

/// Version 13 dropped the architectures before sm_75.
int newest_major_for(int architecture) { return architecture < 75 ? 12 : 13; }

std::string locate_jit_link(int newest_major) {
  for (int major = newest_major; major >= 12; --major) {
    if (auto path =
            find_nvidia_library(formatted("libnvJitLink.so.{}", major))) {
      return *path;
    }
  }
  throw DeviceError(formatted(
      "[compile] A cubin for a named architecture needs nvJitLink, and "
      "libnvJitLink.so.{0} was not found. Install version {0} of the CUDA "
      "toolkit or of the package {1}, and put its folder on LD_LIBRARY_PATH.",
      newest_major,
      newest_major == 12 ? "nvidia-nvjitlink-cu12" : "nvidia-nvjitlink"));
}

}  // namespace

const JitLink& JitLink::get(int architecture) {
  static auto& loaded = *new OnceMap<std::string, JitLink>;
  const std::string& path = path_for(architecture);
  return loaded.get(path, [&] { return JitLink(path); });
}

const std::string& JitLink::path_for(int architecture) {
  if (architecture < oldest_architecture) {
    throw DeviceError(
        formatted("[compile] Cannot compile for sm_{}, since sm_{} is the "
                  "oldest that works. Name a newer architecture.",
                  architecture, oldest_architecture));
  }
  static auto& found = *new OnceMap<int, std::string>;
  const int major = newest_major_for(architecture);
  return found.get(major, [&] { return locate_jit_link(major); });
}

JitLink::JitLink(const std::string& path)
    : library_(path), major_(path.substr(path.rfind('.') + 1)) {
  if (!library_) {
    throw DeviceError(formatted(
        "[compile] nvJitLink cannot be loaded ({}). Install it again.",
        library_.failure()));
  }
}

template <class... Arguments>
int JitLink::call(const char* name, Arguments... arguments) const {
  // Not every version has the plain names.
  const std::string symbol = formatted("__nvJitLink{}_{}_0", name, major_);
  auto* function = library_.find<int(Arguments...)>(symbol.c_str());
  if (function == nullptr) {
    throw DeviceError(formatted(
        "[compile] nvJitLink has no {}, so it is damaged. Install it again.",
        symbol));
  }
  return function(arguments...);
}

std::string JitLink::fetch(void* link, const char* size_name,
                           const char* name) const {
  size_t size = 0;
  if (call(size_name, link, &size) != 0 || size == 0) {
    return {};
  }
  std::string bytes(size, '\0');
  return call(name, link, bytes.data()) == 0 ? bytes : std::string();
}

Assembly JitLink::assemble(const std::string& ptx, int architecture) const {
  const std::string target = formatted("-arch=sm_{}", architecture);
  // Its own cache is not validated as ours is.
  std::array<const char*, 3> options = {target.c_str(), "-no-cache",
                                        "-lineinfo"};
  void* handle = nullptr;
  const int status =
      call("Create", &handle, has_lines(ptx) ? 3U : 2U, options.data());
  const auto destroy = [this](void* link) { call("Destroy", &link); };
  const std::unique_ptr<void, decltype(destroy)> link(handle, destroy);
  if (status != 0) {
    throw DeviceError(
        formatted("[compile] {} cannot assemble for sm_{}. Install a version "
                  "that knows this architecture.",
                  path_for(architecture), architecture));
  }
  if (call("AddData", handle, jit_link_ptx_input, ptx.c_str(), ptx.size() + 1,
           "kernel") != 0 ||
      call("Complete", handle) != 0) {
    std::string log = fetch(handle, "GetErrorLogSize", "GetErrorLog");
    std::erase(log, '\0');
    return {.log = std::move(log)};
  }
  return {.cubin = fetch(handle, "GetLinkedCubinSize", "GetLinkedCubin")};
}

}  // namespace metalloid::backend::cuda
