#include "metalloid/detail/once.h"

#include <array>

#include "base/once_map.h"

namespace metalloid::detail {

void* find_or_make(const void* table, std::string key,
                   const std::function<void*()>& make) {
  // A OnceMap is a list, and the operations may have thousands of kernels.
  using Bucket = OnceMap<std::pair<const void*, std::string>, void*>;
  static auto& buckets = *new std::array<Bucket, 256>;
  Bucket& bucket = buckets[std::hash<std::string>()(key) % buckets.size()];
  return bucket.get({table, std::move(key)}, make);
}

}  // namespace metalloid::detail
