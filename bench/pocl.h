#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/shared_library.h"
#include "runner.h"

namespace metalloid::bench {

/// PoCL's CPU device. The loader is opened at run time, so that a build needs
/// no OpenCL headers. Nothing is released before the process ends.
class Pocl {
 public:
  using Handle = void*;

  /// Throws if PoCL is not installed.
  Pocl();

  std::string version() const;
  uint32_t threads() const;

  /// A buffer that is this memory, not a copy of it.
  Handle wrap(void* data, size_t size_bytes) const;

  /// The kernel in opencl/<name>.cl.
  Handle compile(const std::string& name) const;

  /// Runs the kernel and waits. A group size of 0 is left to PoCL.
  Launcher launcher(Handle kernel, const std::vector<Handle>& buffers,
                    const std::vector<Scalar>& scalars, const Size3& threads,
                    const Size3& group_size) const;

 private:
  template <class Signature>
  Signature* find(const char* name) const;

  /// Each argument must have its parameter's size.
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;
  template <class... Arguments>
  Handle create(const char* name, Arguments... arguments) const;

  Handle find_device() const;

  const SharedLibrary& library_ = *new SharedLibrary("libOpenCL.so.1");
  Handle device_ = find_device();
  Handle context_;
  Handle queue_;
};

}  // namespace metalloid::bench
