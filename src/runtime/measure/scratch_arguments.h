#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/array_state.h"
#include "runtime/kernel_state.h"

namespace metalloid::detail {

/// Whether a parameter's array needs a copy. One that is not const may be named
/// as an output, and so poisoned, even if the kernel never writes it.
inline bool is_rehearsed(const KernelState& kernel, size_t index) {
  return kernel.may_write(index) || kernel.parameters[index].is_writable;
}

/// A launch's arguments, with all memory that the kernel can write replaced by
/// a copy between two guard zones. Arrays that overlap still do.
class ScratchArguments {
 public:
  /// The arguments have been checked, and must outlive this.
  ScratchArguments(const KernelState& kernel,
                   std::span<const Argument> arguments);

  std::span<const Argument> arguments() const { return arguments_; }

  /// Queues the copying of the original over the copy that holds this argument.
  void restore(size_t argument) const;

  /// An argument beside which something was written since the last call.
  std::optional<size_t> take_overrun() const;

 private:
  /// The copy of a run of overlapping arguments.
  struct Region {
    Extent original;
    std::vector<size_t> arguments;
    backend::Memory memory;
    const std::byte* source = nullptr;
    std::byte* copy = nullptr;
  };

  void copy_region(Region& region);

  DeviceState& device_;
  std::vector<Argument> arguments_;
  std::vector<Region> regions_;
};

}  // namespace metalloid::detail
