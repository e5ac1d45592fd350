#include "backend/cpu/backend.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "backend/cpu/compiler.h"
#include "backend/cpu/function.h"
#include "backend/cpu/machine.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cpu {
namespace {

constexpr uint64_t huge_page_bytes = uint64_t{2} << 20;

// More than any GPU has, and little enough for every CPU thread to keep.
constexpr uint64_t threadgroup_memory_bytes = uint64_t{1} << 20;

Memory allocate_host(uint64_t size_bytes) {
  const bool is_large = size_bytes >= 2 * huge_page_bytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? huge_page_bytes : 256, size_bytes) !=
      0) {
    throw DeviceError(
        formatted("[allocate] The system has no memory for {} more. The "
                  "device and its arrays are still usable. Free some, or work "
                  "in smaller pieces.",
                  count_of(size_bytes, "byte")));
  }
#ifdef MADV_HUGEPAGE
  if (is_large) {
    madvise(memory, size_bytes, MADV_HUGEPAGE);
  }
#endif
  return {memory, std::free};
}

/// All work is done by the call that queues it.
class ImmediateQueue final : public Queue {
 public:
  void wait() override {}
  void copy(void* to, const void* from, uint64_t size_bytes) override {
    std::memmove(to, from, size_bytes);
  }
  void fill(void* to, uint8_t byte, uint64_t size_bytes) override {
    std::memset(to, byte, size_bytes);
  }
  void read(void* host, const void* from, uint64_t size_bytes) override {
    copy(host, from, size_bytes);
  }
  void write(void* to, const void* host, uint64_t size_bytes) override {
    copy(to, host, size_bytes);
  }
  Memory scratch(uint64_t size_bytes) override {
    return allocate_host(size_bytes);
  }
  void* native_handle() const override { return nullptr; }
};

class CpuBackend final : public Backend {
 public:
  const DeviceInfo& info() const override { return info_; }
  const Limits& limits() const override { return limits_; }
  const Compiler& compiler() const override { return compiler_; }

  Variant variant_for(const msl::Entry& entry,
                      const Launch& launch) const override {
    return cpu::variant_for(entry, launch);
  }

  std::unique_ptr<Function> load(const Binary& binary, const msl::Entry& entry,
                                 const Variant& /*variant*/) override {
    return load_function(binary, entry, info_.compute_units);
  }

  Memory allocate(uint64_t size_bytes) override {
    return allocate_host(size_bytes);
  }

  std::shared_ptr<Queue> new_queue() override { return queue_; }

  std::shared_ptr<Queue> wrap_queue(void* native_handle) override {
    if (native_handle != nullptr) {
      throw ArgumentError(
          "[wrap_stream] The CPU has no native streams. Give a null handle, or "
          "open the device that this stream belongs to.");
    }
    return queue_;
  }

 private:
  DeviceInfo info_ = describe();
  Limits limits_ = {.origin = info_.name,
                    .max_threadgroup_memory_bytes = threadgroup_memory_bytes,
                    .max_buffer_bytes = info_.memory_bytes};
  NativeCompiler compiler_;
  std::shared_ptr<Queue> queue_ = std::make_shared<ImmediateQueue>();
};

}  // namespace

DeviceInfo describe() {
  return {.name = "cpu",
          .description = processor_name(),
          .target = Target::cpu,
          .memory_bytes = physical_memory_bytes(),
          .compute_units = usable_threads()};
}

std::unique_ptr<Backend> open() { return std::make_unique<CpuBackend>(); }

}  // namespace metalloid::backend::cpu
