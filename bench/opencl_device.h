#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runner.h"

namespace metalloid::bench {

/// An OpenCL runtime's CPU device. The loader is opened at run time, so that a
/// build needs no OpenCL headers. Nothing is released before the process ends.
class OpenClDevice {
 public:
  using Handle = void*;

  /// Those that have a CPU device. Throws if there is none.
  static std::vector<Handle> platforms();

  /// The files of opencl/ that hold a form of this kernel.
  static std::vector<std::string> files_of(const std::string& kernel);

  explicit OpenClDevice(Handle platform);

  /// With its version.
  std::string name() const;
  uint32_t threads() const;

  /// A buffer that is this memory, not a copy of it.
  Handle wrap(void* data, size_t size_bytes) const;

  Handle compile(const std::string& file, const std::string& kernel) const;

  /// Runs the kernel and waits. A group size of 0 is left to the runtime.
  Launcher launcher(Handle kernel, const std::vector<Handle>& buffers,
                    const std::vector<Scalar>& scalars, const Size3& threads,
                    const Size3& group_size) const;

 private:
  Handle platform_;
  Handle device_;
  Handle context_;
  Handle queue_;
};

}  // namespace metalloid::bench
