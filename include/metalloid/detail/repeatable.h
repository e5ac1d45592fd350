#pragma once

// For the project's own layers. Any release may change or remove it.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "metalloid/stream.h"

namespace metalloid::detail {

/// A launch that has passed every check, to be made again on arrays that would
/// pass them too. It costs a fraction of the first.
class Repeatable {
 public:
  /// What the addresses of each launch must have in common with the first's.
  static constexpr uintptr_t alignment_bytes = 16;

  /// Runs `work`, which gives the arrays that it used. Null unless it made one
  /// launch, on those arrays and no others, and no two of them start together.
  /// That launch must be all that it queued, and its kernel must live for ever.
  static std::shared_ptr<const Repeatable> of(
      const std::function<std::vector<Array>()>& work);

  virtual ~Repeatable() = default;

  /// For arrays of the same types and layouts on the same device, in the same
  /// order. One that is written must overlap no other. Nothing is checked.
  virtual void launch(std::span<void* const> addresses,
                      const Stream& stream) const = 0;
};

}  // namespace metalloid::detail
