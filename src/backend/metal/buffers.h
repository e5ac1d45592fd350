#pragma once

#include <map>
#include <mutex>

#include "backend/backend.h"
#include "backend/metal/objc.h"

namespace metalloid::backend::metal {

/// Where some of an array's bytes are, in Metal's terms.
struct Region {
  Object buffer;
  uint64_t offset_bytes = 0;

  /// Whether the host can use the array's address as it is.
  bool is_shared = true;

  /// The buffer only borrows the caller's pages, so work on it must be finished
  /// before the caller has them back.
  bool is_borrowed = false;

  /// Metal does not order the work on it. All of MLX's buffers are so.
  bool is_untracked = false;
};

/// Gives each MTLBuffer a range of addresses, and finds it again from one.
class Buffers {
 public:
  explicit Buffers(Object device) : device_(std::move(device)) {}

  Id device() const { return device_.get(); }

  /// Shared with the host, and known only to the caller.
  Object temporary(uint64_t size_bytes) const;

  Memory allocate(uint64_t size_bytes);

  /// The address of another owner's buffer, which is kept alive.
  Memory adopt(Id buffer);

  /// An address in no buffer is host memory, whose pages are wrapped uncopied.
  Region find(const void* address, uint64_t size_bytes) const;

 private:
  struct Known {
    Object buffer;
    uint64_t size_bytes;
    bool is_shared;
    uint64_t users = 0;
  };

  Region borrow(uintptr_t address, uint64_t size_bytes) const;
  void forget(void* address);

  Object device_;
  mutable std::mutex mutex_;
  std::map<uintptr_t, Known> known_;

  /// The addresses reserved for buffers that the host cannot see.
  std::map<Id, void*> reserved_;
};

}  // namespace metalloid::backend::metal
