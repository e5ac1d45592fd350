#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace metalloid {

/// A 128-bit hash (XXH3) of a sequence of fields. Each field is hashed with its
/// length, so ("ab", "c") and ("a", "bc") differ.
class Hasher {
 public:
  Hasher();
  ~Hasher();
  Hasher(const Hasher&) = delete;
  Hasher& operator=(const Hasher&) = delete;

  Hasher& add(std::string_view field);
  Hasher& add(uint64_t field);

  /// 32 lower-case digits for the fields so far.
  std::string hex() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// 64 bits of XXH3, for a table in memory.
uint64_t quick_hash(std::span<const std::byte> bytes);

}  // namespace metalloid
