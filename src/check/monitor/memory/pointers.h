#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "prelude/check/interface.h"

namespace metalloid::check {

/// The bounds of the pointers that are kept in memory.
class Pointers {
 public:
  struct Kept {
    const void* pointer = nullptr;
    __rt::Span bounds = {nullptr, ~__rt::u64{0}};
    __rt::Row row = 0;
  };

  void remember(const void* slot, const Kept& kept) {
    kept_[reinterpret_cast<uintptr_t>(slot)] = kept;
  }

  /// No bounds, if something else has written the slot since.
  Kept recall(const void* slot, const void* pointer) const {
    const auto found = kept_.find(reinterpret_cast<uintptr_t>(slot));
    return found != kept_.end() && found->second.pointer == pointer
               ? found->second
               : Kept();
  }

  void copy(const void* to, const void* from, uint64_t size) {
    const auto begin = reinterpret_cast<uintptr_t>(from);
    moving_.assign(kept_.lower_bound(begin), kept_.lower_bound(begin + size));
    for (const auto& [slot, kept] : moving_) {
      kept_[slot - begin + reinterpret_cast<uintptr_t>(to)] = kept;
    }
  }

 private:
  std::map<uintptr_t, Kept> kept_;
  std::vector<std::pair<uintptr_t, Kept>> moving_;
};

}  // namespace metalloid::check
