#pragma once

#include "backend/metal/buffers.h"

namespace metalloid::backend::metal {

/// Copies and fills what a blit cannot: on macOS, one works in multiples of 4.
class ByteCopy {
 public:
  explicit ByteCopy(Id device);

  /// With a `from_step` of 0, it repeats one byte.
  void encode(Id encoder, const Region& to, const Region& from,
              uint64_t size_bytes, uint64_t from_step) const;

  const Object& pipeline() const { return pipeline_; }

 private:
  Object pipeline_;
};

}  // namespace metalloid::backend::metal
