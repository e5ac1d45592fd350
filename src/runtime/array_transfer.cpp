#include <cstring>
#include <vector>

#include "base/format.h"
#include "base/numerals.h"
#include "runtime/array_state.h"

namespace metalloid {
namespace {

using detail::ArrayState;

// A GPU moves about this much in the time that starting one copy takes.
constexpr uint64_t bytes_per_copy_start = 65536;

/// An array as equal runs of adjacent bytes, in row-major order.
class Runs {
 public:
  explicit Runs(const ArrayState& array)
      : array_(array),
        element_bytes_(size_bytes(array.dtype)),
        outer_axes_(array.shape.size()) {
    for (; outer_axes_ > 0; --outer_axes_) {
      const size_t axis = outer_axes_ - 1;
      if (array.shape[axis] != 1 &&
          array.strides[axis] != static_cast<int64_t>(length_)) {
        break;
      }
      length_ *= array.shape[axis];
    }
  }

  uint64_t count() const { return array_.size / length_; }

  /// Calls `visit(offset from the first element, offset on the host, bytes)`.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const uint64_t run_bytes = length_ * element_bytes_;
    std::vector<uint64_t> position(outer_axes_);
    uint64_t offset = 0;
    for (uint64_t done = 0; done < array_.size_bytes; done += run_bytes) {
      visit(static_cast<ptrdiff_t>(offset * element_bytes_), done, run_bytes);
      for (size_t axis = outer_axes_; axis-- > 0;) {
        const auto stride = static_cast<uint64_t>(array_.strides[axis]);
        offset += stride;
        if (++position[axis] < array_.shape[axis]) {
          break;
        }
        offset -= stride * position[axis];
        position[axis] = 0;
      }
    }
  }

 private:
  const ArrayState& array_;
  uint64_t element_bytes_;
  size_t outer_axes_;
  uint64_t length_ = 1;
};

void require_size(const ArrayState& array, uint64_t host_bytes,
                  std::string_view operation) {
  if (host_bytes != array.size_bytes) {
    throw ArgumentError(
        formatted("[{}] The host side has {}, but the {} array of shape {} has "
                  "{}. Give as many, in a type of the same size.",
                  operation, count_of(host_bytes, "byte"), name_of(array.dtype),
                  to_string(array.shape), with_commas(array.size_bytes)),
        host_bytes, array.size_bytes);
  }
}

/// Whether to move all that the array reaches in one copy, through the host.
bool gains_from_staging(const ArrayState& array, const Runs& runs) {
  return array.device->backend.info().target != Target::cpu &&
         runs.count() > 1 &&
         array.reach.size_bytes() / bytes_per_copy_start < runs.count();
}

/// Whether the elements leave no gaps, which may be another view's.
bool fills_its_reach(const ArrayState& array) {
  uint64_t covered = 1;
  for (size_t pass = 0; pass < array.shape.size(); ++pass) {
    for (size_t axis = 0; axis < array.shape.size(); ++axis) {
      const auto stride = static_cast<uint64_t>(array.strides[axis]);
      if (stride == covered || -stride == covered) {
        covered *= array.shape[axis];
      }
    }
  }
  return covered * size_bytes(array.dtype) == array.reach.size_bytes();
}

uint64_t bytes_before_first(const ArrayState& array) {
  return reinterpret_cast<uintptr_t>(array.data) - array.reach.begin;
}

}  // namespace

void Array::read(std::span<std::byte> destination) const {
  const ArrayState& array = *state_;
  require_size(array, destination.size(), "read");
  backend::Queue& queue = *array.device->default_queue;
  queue.wait();
  if (array.size == 0) {
    return;
  }
  const Runs runs(array);
  if (!gains_from_staging(array, runs)) {
    runs.for_each([&](ptrdiff_t offset, uint64_t done, uint64_t bytes) {
      queue.read(&destination[done], array.data + offset, bytes);
    });
    return;
  }
  std::vector<std::byte> staged(array.reach.size_bytes());
  const uint64_t lead = bytes_before_first(array);
  queue.read(staged.data(), array.data - lead, staged.size());
  runs.for_each([&](ptrdiff_t offset, uint64_t done, uint64_t bytes) {
    std::memcpy(&destination[done], &staged[lead] + offset, bytes);
  });
}

void Array::write(std::span<const std::byte> source) const {
  const ArrayState& array = *state_;
  detail::require_writable(array, "write");
  require_size(array, source.size(), "write");
  backend::Queue& queue = *array.device->default_queue;
  queue.wait();
  if (array.size == 0) {
    return;
  }
  const Runs runs(array);
  if (!gains_from_staging(array, runs) || !fills_its_reach(array)) {
    runs.for_each([&](ptrdiff_t offset, uint64_t done, uint64_t bytes) {
      queue.write(array.data + offset, &source[done], bytes);
    });
    return;
  }
  std::vector<std::byte> staged(array.reach.size_bytes());
  const uint64_t lead = bytes_before_first(array);
  runs.for_each([&](ptrdiff_t offset, uint64_t done, uint64_t bytes) {
    std::memcpy(&staged[lead] + offset, &source[done], bytes);
  });
  queue.write(array.data - lead, staged.data(), staged.size());
}

}  // namespace metalloid
