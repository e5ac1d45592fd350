#pragma once

// For the project's own layers. Any release may change or remove it.

#include <memory>

#include "metalloid/stream.h"

namespace metalloid::detail {

/// One uint32 that a stream's kernels may set, and that the host then reads.
/// Make it before queueing them.
class Flag {
 public:
  explicit Flag(const Stream& stream);
  ~Flag();
  Flag(const Flag&) = delete;
  Flag& operator=(const Flag&) = delete;

  const Array& array() const { return array_; }

  /// Says that what is queued from now on will not set it.
  void seal();

  /// Waits for the work before seal(). On CUDA, later work goes on meanwhile.
  bool is_set();

 private:
  struct OnHost;

  Stream stream_;
  std::unique_ptr<OnHost> on_host_;
  Array array_;
};

}  // namespace metalloid::detail
