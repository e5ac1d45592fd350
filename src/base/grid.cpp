#include "metalloid/grid.h"

#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid {

void detail::throw_negative_count(int64_t count) {
  throw ArgumentError(formatted(
      "[size] A size of {} is negative. Give zero or more; if it overflowed, "
      "compute it in 64 bits.",
      count));
}

std::string to_string(const Size3& size) {
  return formatted("({}, {}, {})", size.x, size.y, size.z);
}

}  // namespace metalloid
