#include "backend/cpu/stacks.h"

#include <sys/mman.h>

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cpu {
namespace {

// For the scheduler, the C library and signal handlers. Untouched, it is free.
constexpr size_t spare_stack_bytes = size_t{64} << 10;

// An odd number of cache lines, so that the lanes' frames fall in all sets.
constexpr size_t stagger_bytes = size_t{5} * 64;

// A function expects its caller to have pushed a return address on x86.
#ifdef __x86_64__
constexpr size_t entry_offset_bytes = 8;
#else
constexpr size_t entry_offset_bytes = 16;
#endif

}  // namespace

void Stacks::Unmapper::operator()(std::byte* memory) const {
  munmap(memory, size_bytes);
}

void Stacks::reserve(uint64_t frame_bytes, uint32_t count) {
  stride_ = round_up(frame_bytes + spare_stack_bytes, 16384) + stagger_bytes;
  const size_t size = stride_ * count;
  if (size <= memory_.get_deleter().size_bytes) {
    return;
  }
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    throw DeviceError(
        formatted("[launch] There is no memory for {} of stacks, so the "
                  "launch may be partly done. The device is still usable. Use "
                  "a smaller group, or fewer METALLOID_THREADS.",
                  count_of(size, "byte")));
  }
#ifdef MADV_NOHUGEPAGE
  madvise(memory, size, MADV_NOHUGEPAGE);
#endif
  memory_ = {static_cast<std::byte*>(memory), Unmapper{size}};
}

void* Stacks::top(uint32_t index) const {
  return memory_.get() + (index + 1) * stride_ - entry_offset_bytes;
}

}  // namespace metalloid::backend::cpu
