#include "growth/heap.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

// Each block starts with its size.
constexpr size_t header_words = alignof(std::max_align_t) / sizeof(size_t);

size_t held_bytes = 0;
size_t peak_bytes = 0;

}  // namespace

void* operator new(size_t size) {
  auto* block =
      static_cast<size_t*>(std::malloc(size + header_words * sizeof(size_t)));
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  *block = size;
  held_bytes += size;
  peak_bytes = std::max(peak_bytes, held_bytes);
  return block + header_words;
}

void operator delete(void* memory) noexcept {
  if (memory != nullptr) {
    size_t* block = static_cast<size_t*>(memory) - header_words;
    held_bytes -= *block;
    std::free(block);
  }
}

void operator delete(void* memory, size_t /*size*/) noexcept {
  operator delete(memory);
}

size_t metalloid::bench::peak_heap_bytes_of(const std::function<void()>& work) {
  const size_t before = peak_bytes = held_bytes;
  work();
  return peak_bytes - before;
}
