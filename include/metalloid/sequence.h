#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "metalloid/device.h"
#include "metalloid/kernel.h"

namespace metalloid {

namespace detail {
struct SequenceState;
}

/// A new value for a parameter that was recorded with numbers or bytes.
struct Change {
  std::string parameter;
  Argument value;

  /// What Sequence::add returned. With none, every launch that has a parameter
  /// of this name.
  std::optional<size_t> launch = std::nullopt;
};

/// Launches that are checked once and run many times, in the order of their
/// recording: as one graph on CUDA, and one command buffer on Metal. It holds
/// its arrays. Copies share one recording, and any thread may use one.
class Sequence {
 public:
  explicit Sequence(const Device& device);

  Device device() const;

  /// The number of launches.
  size_t size() const;

  /// Checks and compiles as Kernel::launch does, but runs nothing. Gives the
  /// launch's place in the sequence.
  size_t add(const Kernel& kernel, const Plan& plan,
             std::span<const Argument> arguments);
  size_t add(const Kernel& kernel, const Plan& plan,
             std::initializer_list<Argument> arguments) {
    return add(kernel, plan, std::span(arguments.begin(), arguments.size()));
  }

  /// For all later replays; those already queued keep their values. If one
  /// change is refused, none is made.
  void set(std::span<const Change> changes);
  void set(std::initializer_list<Change> changes) {
    set(std::span(changes.begin(), changes.size()));
  }

  /// Makes the changes as set() does, then queues every launch: on the device's
  /// default stream, or on the one given.
  void replay(std::span<const Change> changes = {});
  void replay(std::span<const Change> changes, const Stream& stream);

  void replay(std::initializer_list<Change> changes) {
    replay(std::span(changes.begin(), changes.size()));
  }
  void replay(std::initializer_list<Change> changes, const Stream& stream) {
    replay(std::span(changes.begin(), changes.size()), stream);
  }

 private:
  std::shared_ptr<detail::SequenceState> state_;
};

}  // namespace metalloid
