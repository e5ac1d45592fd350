// An MPS storage owns a storage of the backing device, with the same address.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_ops.h>
#include <c10/core/CPUAllocator.h>

#include <mutex>
#include <unordered_set>

#include "backing.h"

namespace metalloid::mps {
namespace {

std::atomic<size_t> live_bytes = 0;
std::atomic<size_t> peak_bytes = 0;

struct Block {
  c10::Storage backed;
  size_t size_bytes;
};

void release_block(void* context) {
  const std::unique_ptr<Block> block(static_cast<Block*>(context));
  live_bytes -= block->size_bytes;
}

c10::DataPtr pointer_into(c10::Storage backed) {
  const size_t size_bytes = backed.nbytes();
  const size_t total = live_bytes += size_bytes;
  size_t peak = peak_bytes;
  while (total > peak && !peak_bytes.compare_exchange_weak(peak, total)) {
  }
  void* data = backed.mutable_data();
  return {data, new Block{std::move(backed), size_bytes}, release_block,
          device};
}

void check_room_for(size_t size_bytes) {
  const auto limit = static_cast<size_t>(memory_fraction * memory_bytes);
  TORCH_CHECK_WITH(
      OutOfMemoryError, limit == 0 || live_bytes + size_bytes <= limit,
      "MPS backend out of memory: ", size_bytes, " bytes were asked for, ",
      live_bytes.load(), " are in use, and the limit is ", limit,
      ". Raise it with torch.mps.set_per_process_memory_fraction.");
}

c10::Storage allocate_backed(size_t size_bytes) {
  const c10::SymInt size(static_cast<int64_t>(size_bytes));
  return at::_ops::empty_memory_format::redispatch(
             c10::DispatchKeySet(backing_key()), size, at::kByte, at::kStrided,
             backing, false, std::nullopt)
      .storage();
}

/// Null for the CPU, which keeps no cache, and for a GPU not yet in use.
c10::DeviceAllocator* backing_cache() {
  auto* cache =
      backing.is_cuda() ? c10::getDeviceAllocator(c10::kCUDA) : nullptr;
  return cache != nullptr && cache->initialized() ? cache : nullptr;
}

class Allocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t size_bytes) override {
    check_room_for(size_bytes);
    return pointer_into(allocate_backed(size_bytes));
  }

  bool is_simple_data_ptr(const c10::DataPtr& pointer) const override {
    return pointer.get_deleter() == release_block;
  }

  void copy_data(void* to, const void* from, size_t size_bytes) const override {
    allocate_backed(0).allocator()->copy_data(to, from, size_bytes);
  }

  bool initialized() override { return true; }

  void emptyCache(c10::MempoolId_t pool) override {
    if (c10::DeviceAllocator* cache = backing_cache()) {
      cache->emptyCache(pool);
    }
  }

  void recordStream(const c10::DataPtr&, c10::Stream) override {}

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(
      c10::DeviceIndex) override {
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocated_bytes[0].current = static_cast<int64_t>(live_bytes);
    stats.allocated_bytes[0].peak = static_cast<int64_t>(peak_bytes);
    stats.active_bytes = stats.reserved_bytes = stats.allocated_bytes;
    return stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex) override {}

  void resetPeakStats(c10::DeviceIndex) override {
    peak_bytes = live_bytes.load();
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex) override {
    return {memory_bytes - std::min(memory_bytes, reserved_bytes()),
            memory_bytes};
  }
};

/// Plain host memory, which remembers that it was asked for as pinned.
class PinnedAllocator final : public c10::Allocator {
 public:
  static PinnedAllocator& instance() {
    static auto& only = *new PinnedAllocator;
    return only;
  }

  c10::DataPtr allocate(size_t size_bytes) override {
    void* data = c10::GetDefaultCPUAllocator()->raw_allocate(size_bytes);
    const std::scoped_lock lock(mutex_);
    blocks_.insert(data);
    return {data, data, release, c10::kCPU};
  }

  void copy_data(void* to, const void* from, size_t size_bytes) const override {
    default_copy_data(to, from, size_bytes);
  }

  bool holds(const void* data) {
    const std::scoped_lock lock(mutex_);
    return data != nullptr && blocks_.contains(data);
  }

 private:
  static void release(void* data) {
    const std::scoped_lock lock(instance().mutex_);
    instance().blocks_.erase(data);
    c10::GetDefaultCPUAllocator()->raw_deallocate(data);
  }

  std::mutex mutex_;
  std::unordered_set<const void*> blocks_;
};

}  // namespace

c10::DeviceAllocator& allocator() {
  static auto& only = *new Allocator;
  return only;
}

c10::Allocator& pinned_allocator() { return PinnedAllocator::instance(); }

bool is_pinned(const void* data) {
  return PinnedAllocator::instance().holds(data);
}

size_t allocated_bytes() { return live_bytes; }

size_t reserved_bytes() {
  c10::DeviceAllocator* cache = backing_cache();
  return cache != nullptr
             ? cache->getDeviceStats(backing.index()).reserved_bytes[0].current
             : allocated_bytes();
}

c10::Storage backing_of(const c10::Storage& storage) {
  // First, since it gives a copy-on-write storage its own block.
  void* data = storage.mutable_data();
  const auto* block = storage.data_ptr().cast_context<Block>(release_block);
  if (block != nullptr) {
    TORCH_CHECK(block->backed.device() == backing,
                "This mps tensor was made while mps stood on ",
                block->backed.device(), ", and it now stands on ", backing,
                ". Move tensors to the CPU before calling install() again.");
    return block->backed;
  }
  // Borrowed memory, as from DLPack.
  return {c10::Storage::use_byte_size_t(), storage.nbytes(),
          c10::DataPtr(data, backing), allocate_backed(0).allocator(),
          storage.resizable()};
}

c10::Storage adopt(c10::Storage backed) {
  const size_t size_bytes = backed.nbytes();
  check_room_for(size_bytes);
  return {c10::Storage::use_byte_size_t(), size_bytes,
          pointer_into(std::move(backed)), &allocator(), true};
}

void follow(const c10::Storage& storage, const c10::Storage& backed) {
  if (storage.data() != backed.data() || storage.nbytes() != backed.nbytes()) {
    storage.set_data_ptr_noswap(pointer_into(backed));
    storage.set_nbytes(backed.nbytes());
  }
}

}  // namespace metalloid::mps
