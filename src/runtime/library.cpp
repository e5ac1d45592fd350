#include "metalloid/library.h"

#include "backend/metal/backend.h"
#include "base/once_map.h"
#include "runtime/kernel_state.h"

namespace metalloid {

struct detail::LibraryState {
  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const SourceState> source;
  OnceMap<std::string, std::shared_ptr<KernelState>> kernels;
};

Library detail::library_of(std::shared_ptr<DeviceState> device,
                           const Source& source) {
  auto state = std::make_shared<LibraryState>();
  state->device = std::move(device);
  state->source = Access::state(source);
  if (state->device->backend.info().target == Target::metal) {
    SourceState own = *state->source;
    own.module = backend::metal::as_this_system_reads(own.module);
    state->source = std::make_shared<const SourceState>(std::move(own));
  }
  return Access::handle<Library>(std::move(state));
}

Device Library::device() const {
  return detail::Access::handle<Device>(state_->device);
}

const std::vector<std::string>& Library::names() const {
  return state_->source->module->names();
}

Kernel Library::kernel(std::string_view name,
                       const Constants& constants) const {
  return detail::Access::handle<Kernel>(
      state_->kernels.get(msl::kernel_key(name, constants), [&] {
        return std::make_shared<detail::KernelState>(
            state_->device, state_->source->kernel(name, constants));
      }));
}

}  // namespace metalloid
