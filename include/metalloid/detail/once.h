#pragma once

// For the project's own layers. Any release may change or remove it.

#include <functional>
#include <string>
#include <utility>

namespace metalloid::detail {

/// once_per_process() without the types. Each `table` has keys of its own.
void* find_or_make(const void* table, std::string key,
                   const std::function<void*()>& make);

/// What this lambda gave when it was first called for this key. It is safe
/// across threads and forks, and making a value holds up no other key. If
/// `make` throws, the next caller tries again.
///
/// The value is never destroyed: a driver may be gone by the time that statics
/// are.
template <class Make>
auto& once_per_process(std::string key, const Make& make) {
  using Value = decltype(make());
  static char table = 0;
  return *static_cast<Value*>(find_or_make(
      &table, std::move(key), [&]() -> void* { return new Value(make()); }));
}

}  // namespace metalloid::detail
