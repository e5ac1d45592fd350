#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "backend/backend.h"
#include "metalloid/metalloid.h"

/// What the public handles point to. Each state is immutable once made, apart
/// from its own caches, so threads share it freely.
namespace metalloid::detail {

/// The one way between a public handle and its state.
struct Access {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class State>
  static Handle handle(std::shared_ptr<State> state) {
    return Handle(std::move(state));
  }
};

struct DeviceState {
  backend::Backend& backend;
  Limits limits;
  std::shared_ptr<backend::Queue> default_queue;
  bool has_profile = false;
};

/// A handle to a back end, which must outlive it and all that it makes.
Device device_on(backend::Backend& backend, const DeviceOptions& options = {});

struct StreamState {
  std::shared_ptr<DeviceState> device;
  std::shared_ptr<backend::Queue> queue;
};

/// The stream's queue. One of other hardware is an ArgumentError of this
/// operation, which says that `user` is on `device`.
backend::Queue& queue_of(const Stream& stream, const DeviceState& device,
                         std::string_view operation, std::string_view user);

struct SourceState {
  std::shared_ptr<const msl::Module> module;
  Constants constants;
  Math math = Math::safe;
  std::shared_ptr<const backend::SourceText> text;
  bool is_unchecked = false;

  /// `overrides` add to the source's own constants.
  backend::KernelSource kernel(std::string_view name,
                               const Constants& overrides = {}) const;
};

Library library_of(std::shared_ptr<DeviceState> device, const Source& source);

}  // namespace metalloid::detail
