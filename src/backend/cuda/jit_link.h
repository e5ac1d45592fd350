#pragma once

#include <string>

#include "backend/cuda/assembly.h"
#include "base/shared_library.h"

namespace metalloid::backend::cuda {

/// NVIDIA's nvJitLink, which assembles PTX where there is no driver.
class JitLink {
 public:
  /// The newest installed one that has this architecture. With none, a
  /// DeviceError says how to get it.
  static const JitLink& get(int architecture = 90);

  /// The file that get() loads. Finding it is much quicker than loading it.
  static const std::string& path_for(int architecture);

  /// An architecture that it does not know is a DeviceError.
  Assembly assemble(const std::string& ptx, int architecture) const;

 private:
  explicit JitLink(const std::string& path);

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const;
  std::string fetch(void* link, const char* size_name, const char* name) const;

  SharedLibrary library_;
  std::string major_;
};

}  // namespace metalloid::backend::cuda
