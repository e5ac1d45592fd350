#include "backend/metal/buffers.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::metal {
namespace {

[[noreturn]] void throw_no_memory(uint64_t size_bytes) {
  throw DeviceError(
      formatted("[allocate] Metal has no memory for {} more. The device and "
                "its arrays are still usable. Free some, or work in smaller "
                "pieces.",
                count_of(size_bytes, "byte")));
}

}  // namespace

Object Buffers::temporary(uint64_t size_bytes) const {
  const AutoreleasePool pool;
  // Metal refuses an empty buffer.
  Object buffer = adopted(send(device_.get(), new_buffer,
                               std::max<uint64_t>(size_bytes, 256),
                               ResourceStorageModeShared));
  if (!buffer) {
    throw_no_memory(size_bytes);
  }
  return buffer;
}

Memory Buffers::allocate(uint64_t size_bytes) {
  return adopt(temporary(size_bytes).get());
}

Memory Buffers::adopt(Id buffer) {
  const AutoreleasePool pool;
  const uint64_t size_bytes = send(buffer, buffer_length);
  const bool is_shared = send(buffer, storage_mode) == StorageModeShared;
  void* address = is_shared ? send(buffer, buffer_contents) : nullptr;
  std::unique_lock lock(mutex_);
  if (!is_shared) {
    if (!reserved_.contains(buffer)) {
      address = mmap(nullptr, size_bytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
      if (address == MAP_FAILED) {
        throw_no_memory(size_bytes);
      }
      reserved_[buffer] = address;
    }
    address = reserved_[buffer];
  }
  Known& known = known_[reinterpret_cast<uintptr_t>(address)];
  if (known.users++ == 0 || size_bytes > known.size_bytes) {
    known = {retained(buffer), size_bytes, is_shared, known.users};
  }
  lock.unlock();
  return {address, [this](void* first) { forget(first); }};
}

void Buffers::forget(void* address) {
  const std::scoped_lock lock(mutex_);
  const auto found = known_.find(reinterpret_cast<uintptr_t>(address));
  Known& known = found->second;
  if (--known.users != 0) {
    return;
  }
  if (reserved_.erase(known.buffer.get()) != 0) {
    munmap(address, known.size_bytes);
  }
  known_.erase(found);
}

Region Buffers::find(const void* address, uint64_t size_bytes) const {
  if (size_bytes == 0) {
    return {temporary(0)};
  }
  const auto first = reinterpret_cast<uintptr_t>(address);
  const std::scoped_lock lock(mutex_);
  auto found = known_.upper_bound(first);
  if (found != known_.begin()) {
    const auto& [start, known] = *--found;
    if (first - start < known.size_bytes) {
      return {.buffer = known.buffer,
              .offset_bytes = first - start,
              .is_shared = known.is_shared,
              .is_untracked = send(known.buffer.get(), hazard_tracking_mode) ==
                              HazardTrackingModeUntracked};
    }
  }
  return borrow(first, size_bytes);
}

Region Buffers::borrow(uintptr_t address, uint64_t size_bytes) const {
  const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const uint64_t offset = address % page;
  Object buffer = adopted(send(device_.get(), new_buffer_no_copy,
                               reinterpret_cast<void*>(address - offset),
                               round_up(offset + size_bytes, page),
                               ResourceStorageModeShared, nullptr));
  if (!buffer) {
    throw DeviceError(
        formatted("[wrap] Metal cannot share these {} of host memory. Copy "
                  "them into an array from Device::empty.",
                  count_of(size_bytes, "byte")));
  }
  return {std::move(buffer), offset, true, true};
}

}  // namespace metalloid::backend::metal
