#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace metalloid::backend::cpu {

/// Stacks for kernels. Their pages cost nothing until they are touched. Below
/// each is a guard that no frame can step over, since a kernel may recurse.
class Stacks {
 public:
  /// Makes room for `count` stacks, on which kernels take `frame_bytes`.
  void reserve(uint64_t frame_bytes, uint32_t count);

  /// The stack pointer with which a function starts on one of them.
  void* top(uint32_t index) const {
    return memory_.get() + (index + 1) * stride_ - entry_offset_bytes;
  }

 private:
  // A function expects its caller to have pushed a return address on x86.
#ifdef __x86_64__
  static constexpr size_t entry_offset_bytes = 8;
#else
  static constexpr size_t entry_offset_bytes = 16;
#endif

  struct Unmapper {
    size_t size_bytes;
    uint32_t guards;
    void operator()(std::byte* memory) const;
  };

  bool try_to_map(uint64_t frame_bytes, uint32_t count);
  void add_guards(size_t guard_bytes);

  std::unique_ptr<std::byte, Unmapper> memory_{nullptr, Unmapper{0, 0}};
  uint64_t frame_bytes_ = 0;
  uint32_t count_ = 0;
  size_t stride_ = 0;
};

}  // namespace metalloid::backend::cpu
