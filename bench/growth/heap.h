#pragma once

#include <cstddef>
#include <functional>

namespace metalloid::bench {

/// The most bytes that `new` held at once for the work, on one thread.
size_t peak_heap_bytes_of(const std::function<void()>& work);

}  // namespace metalloid::bench
