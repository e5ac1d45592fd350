#include "backend/cpu/stacks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cpu {
namespace {

// For recursion, the C library and signal handlers. Untouched, it is free.
constexpr size_t spare_stack_bytes = size_t{64} << 10;

// An odd number of cache lines, so that the lanes' frames fall in all sets.
constexpr size_t stagger_bytes = size_t{5} * 64;

// Each guard adds two mappings, and Linux allows a process 65,530.
constexpr uint32_t max_guards = 16384;
std::atomic<uint32_t> guards_in_use = 0;

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace

void Stacks::Unmapper::operator()(std::byte* memory) const {
  munmap(memory, size_bytes);
  guards_in_use -= guards;
}

void Stacks::reserve(uint64_t frame_bytes, uint32_t count) {
  if (frame_bytes <= frame_bytes_ && count <= count_) {
    return;
  }
  // Room for earlier launches too spares kernels that take turns a new mapping
  // each time. It must not cost this launch its own.
  const bool is_mapped = try_to_map(std::max(frame_bytes, frame_bytes_),
                                    std::max(count, count_)) ||
                         try_to_map(frame_bytes, count);
  if (!is_mapped) {
    throw DeviceError(
        formatted("[launch] There is no memory for the stacks of {} with {} "
                  "each, so the launch may be partly done. The device is still "
                  "usable. Use a smaller group, or fewer METALLOID_THREADS.",
                  count_of(count, "thread"), count_of(frame_bytes, "byte")));
  }
}

bool Stacks::try_to_map(uint64_t frame_bytes, uint32_t count) {
  frame_bytes = round_up(frame_bytes, page_bytes());
  const size_t guard_bytes = frame_bytes + page_bytes();
  const size_t stride =
      round_up(guard_bytes + page_bytes() + frame_bytes + spare_stack_bytes,
               16384) +
      stagger_bytes;
  const size_t size = stride * count;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    return false;
  }
#ifdef MADV_NOHUGEPAGE
  madvise(memory, size, MADV_NOHUGEPAGE);
#endif
  memory_ = {static_cast<std::byte*>(memory), Unmapper{size, 0}};
  frame_bytes_ = frame_bytes;
  count_ = count;
  stride_ = stride;
  add_guards(guard_bytes);
  return true;
}

void Stacks::add_guards(size_t guard_bytes) {
  // The last stack has the most others below it to ruin.
  for (uint32_t index = count_; index-- > 0;) {
    std::byte* guard = memory_.get() + round_up(index * stride_, page_bytes());
    if (++guards_in_use > max_guards ||
        mprotect(guard, guard_bytes, PROT_NONE) != 0) {
      --guards_in_use;
      return;
    }
    ++memory_.get_deleter().guards;
  }
}

}  // namespace metalloid::backend::cpu
