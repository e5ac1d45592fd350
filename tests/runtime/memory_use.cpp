#include "memory_use.h"

#include <unistd.h>

#include <fstream>

#include "backend/cuda/context.h"
#include "support/fixture.h"
#include "support/sanitizers.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" size_t __sanitizer_get_current_allocated_bytes();

namespace metalloid::test {
namespace {

struct ProcessSize {
  uint64_t mapped_bytes = 0;
  uint64_t resident_bytes = 0;
};

ProcessSize process_size() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  if (!(std::ifstream("/proc/self/statm") >> mapped >> resident)) {
    skip("Not run: measuring memory needs Linux.");
  }
  const auto page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  return {mapped * page_bytes, resident * page_bytes};
}

MemoryUse host_use() {
  if constexpr (is_sanitized) {
    // A sanitizer keeps freed blocks and their history resident.
    return {static_cast<int64_t>(__sanitizer_get_current_allocated_bytes())};
  }
#ifdef __GLIBC__
  malloc_trim(0);
  const struct mallinfo2 heap = mallinfo2();
  return {static_cast<int64_t>(heap.uordblks + heap.hblkhd),
          static_cast<int64_t>(process_size().resident_bytes)};
#else
  skip("Not run: measuring the heap needs glibc.");
#endif
}

}  // namespace

MemoryUse memory_use(const Device& device) {
  device.wait();
  const DeviceInfo& info = device.info();
  const uint64_t taken = info.target == Target::cuda
                             ? info.memory_bytes - free_bytes_on(device)
                             : 0;
  MemoryUse use = host_use();
  use.device_bytes = static_cast<int64_t>(taken);
  return use;
}

testing::AssertionResult grew_at_most(const MemoryUse& allowance,
                                      const MemoryUse& before,
                                      const MemoryUse& after) {
  const int64_t heap = after.heap_bytes - before.heap_bytes;
  const int64_t resident = after.resident_bytes - before.resident_bytes;
  const int64_t device = after.device_bytes - before.device_bytes;
  return testing::AssertionResult(heap <= allowance.heap_bytes &&
                                  resident <= allowance.resident_bytes &&
                                  device <= allowance.device_bytes)
         << "growth in bytes: heap " << heap << " of " << allowance.heap_bytes
         << ", resident " << resident << " of " << allowance.resident_bytes
         << ", device " << device << " of " << allowance.device_bytes;
}

uint64_t mapped_bytes() { return process_size().mapped_bytes; }

uint64_t free_bytes_on(const Device& gpu) {
  namespace cuda = backend::cuda;
  const cuda::Driver& driver = cuda::Driver::system();
  const cuda::Context context(driver, gpu.info().index);
  const cuda::Context::Scope scope(context);
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  driver.check(driver.memory_info(&free_bytes, &total_bytes), "measure");
  return free_bytes;
}

}  // namespace metalloid::test
