#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/shared_library.h"

namespace metalloid::backend::cuda {

/// Searched for NVRTC from now on, after the loader's own folders.
void add_nvrtc_folder(std::string path);

/// The file for a name such as "libcublas.so.13", from those folders too.
std::optional<std::string> find_nvidia_library(const std::string& name);

/// NVIDIA's run-time compiler.
class Nvrtc {
 public:
  static constexpr int newest_major = 13;

  /// The newest installed one whose cubins a driver of this major version can
  /// load. With none, a DeviceError says how to get it.
  static const Nvrtc& get(int driver_major);

  /// The file that get() loads. Finding it is much quicker than loading it.
  static const std::string& path_for(int driver_major);

  struct Result {
    bool rejects_options = false;
    bool was_stopped = false;

    /// Empty on failure.
    std::string cubin;
    std::string ptx;
    std::string log;
  };

  static constexpr std::chrono::minutes default_time_limit{10};

  /// Past the time limit it stops at its next step, from NVRTC 12.8 on.
  Result compile(const std::string& text,
                 const std::vector<std::string>& options,
                 std::chrono::seconds time_limit = default_time_limit) const;

  /// 12040 for 12.4.
  int version() const { return version_; }

 private:
  explicit Nvrtc(const std::string& path);

  template <class... Arguments>
  int call(const char* symbol, Arguments... arguments) const;
  std::string fetch(void* program, const char* size_symbol,
                    const char* symbol) const;

  SharedLibrary built_ins_;
  SharedLibrary library_;
  int version_ = 0;
};

}  // namespace metalloid::backend::cuda
