#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace metalloid::check {

/// Owns zeroed address space. A page costs memory only once it is written.
class Mapping {
 public:
  enum class Sharing : uint8_t { none, with_children };

  Mapping() = default;

  /// Failure is a DeviceError.
  explicit Mapping(uint64_t size_bytes, Sharing sharing = Sharing::none);

  template <class T = std::byte>
  T* get() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  struct Unmapper {
    uint64_t size_bytes;
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Unmapper> memory_{nullptr, Unmapper{0}};
};

/// Makes the bytes at `from` appear at `to`, which must be at the same offset
/// in a page. Where it can, it moves their pages and copies nothing, so `from`
/// is lost: only a child process may do this. With `is_writable`, no write at
/// `to` reaches another process.
void move_pages(std::byte* to, std::byte* from, uint64_t size_bytes,
                bool is_writable);

uint64_t page_bytes();

}  // namespace metalloid::check
