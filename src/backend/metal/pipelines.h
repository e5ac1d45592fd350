#pragma once

#include <string>

#include "backend/backend.h"
#include "backend/metal/objc.h"
#include "base/once_map.h"

namespace metalloid::backend::metal {

/// Compiles MSL with Apple's compiler, which keeps its own cache on disk.
class Pipelines {
 public:
  explicit Pipelines(Object device) : device_(std::move(device)) {}

  /// The pipeline of one form of the kernel. A `launch_bound` that is not 0
  /// asks for room for that many threads. Throws CompileError.
  Object make(const KernelSource& source, const msl::MetalRequest& request,
              uint64_t launch_bound = 0);

 private:
  Object library_of(const KernelSource& source,
                    const msl::MetalRequest& request);
  Object compile(const KernelSource& source, const std::string& text) const;

  Object device_;

  /// Whole sources, by a hash of the text and options and never by a name.
  OnceMap<std::string, Object> libraries_;
};

}  // namespace metalloid::backend::metal
