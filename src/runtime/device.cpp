#include "metalloid/device.h"

#include <algorithm>

#include "base/environment.h"
#include "base/format.h"
#include "plan/tighter_limits.h"
#include "runtime/array_state.h"
#include "runtime/backends.h"

namespace metalloid {
namespace {

using detail::Access;

Limits lowered(Limits limits, const DeviceOptions& options) {
  if (options.limits) {
    limits = tighter_of(limits, *options.limits);
  }
  const uint64_t per_axis = options.max_threads_per_axis.value_or(Limits::none);
  limits = tighter_of(
      limits,
      {.origin = "the device's options",
       .max_threads_per_axis = {per_axis, per_axis, per_axis},
       .max_group_size = options.max_group_size.value_or(Limits::none)});
  const Size3& groups = limits.max_groups_per_axis;
  const Size3& threads = limits.max_threads_per_axis;
  if (std::min({limits.max_group_size, groups.x, groups.y, groups.z, threads.x,
                threads.y, threads.z}) == 0) {
    throw ArgumentError(
        "[open] A limit of 0 on the group size, or on the threads or groups of "
        "an axis, lets nothing run. Give 1 or more.");
  }
  return limits;
}

Stream stream_of(std::shared_ptr<detail::DeviceState> device,
                 std::shared_ptr<backend::Queue> queue) {
  return Access::handle<Stream>(std::make_shared<detail::StreamState>(
      detail::StreamState{std::move(device), std::move(queue)}));
}

}  // namespace

Device detail::device_on(backend::Backend& backend,
                         const DeviceOptions& options) {
  const auto profile = options.profile
                           ? options.profile
                           : environment_variable("METALLOID_PROFILE");
  Limits limits = backend.limits();
  if (profile) {
    limits = tighter_of(limits, profile_limits(*profile));
    limits.origin = formatted("{} as {}", backend.info().name, *profile);
  }
  return Access::handle<Device>(std::make_shared<DeviceState>(
      DeviceState{backend, lowered(limits, options),
                  backend.wrap_queue(nullptr), profile.has_value()}));
}

Device Device::open(std::string_view name, const DeviceOptions& options) {
  return detail::device_on(detail::backend_named(name), options);
}

Device Device::best(const DeviceOptions& options) {
  const auto chosen = environment_variable("METALLOID_DEVICE");
  return open(chosen ? *chosen : available().front().name, options);
}

std::vector<DeviceInfo> Device::available() {
  return detail::describe_backends();
}

const DeviceInfo& Device::info() const { return state_->backend.info(); }
const Limits& Device::limits() const { return state_->limits; }

Library Device::compile(std::string_view text, CompileOptions options) const {
  return compile(Source::from_text(text, std::move(options)));
}

Library Device::compile(const Source& source) const {
  return detail::library_of(state_, source);
}

Library Device::load(const std::string& path, CompileOptions options) const {
  return compile(Source::from_file(path, std::move(options)));
}

Array Device::empty(Shape shape, DType dtype) const {
  return detail::allocate_array(state_, std::move(shape), dtype, nullptr);
}

Array Device::zeros(Shape shape, DType dtype) const {
  Array array = empty(std::move(shape), dtype);
  default_stream().fill_bytes(array, 0);
  // Its first use may be on another stream.
  wait();
  return array;
}

Array Device::wrap(ForeignMemory memory) const {
  detail::ArrayState array = {.device = state_,
                              .owner = std::move(memory.owner),
                              .data = static_cast<std::byte*>(memory.data),
                              .shape = std::move(memory.shape),
                              .strides = std::move(memory.strides),
                              .dtype = memory.dtype,
                              .is_writable = memory.is_writable};
  detail::lay_out(array, "wrap");
  if (array.data == nullptr && array.size != 0) {
    throw ArgumentError(
        formatted("[wrap] The memory of shape {} has a null address. Give the "
                  "address of its first element.",
                  to_string(array.shape)));
  }
  array.memory = array.reach;
  return detail::array_of(std::move(array));
}

Array Device::wrap_metal_buffer(void* buffer) const {
  const backend::Adopted adopted =
      buffer != nullptr ? state_->backend.adopt(buffer) : backend::Adopted{};
  if (!adopted.memory) {
    throw ArgumentError(formatted(
        "[wrap] {} was given {} MTLBuffer. Give a buffer, to the device "
        "\"metal\".",
        name(), buffer != nullptr ? "an" : "a null"));
  }
  return wrap({.data = adopted.memory.get(),
               .shape = {adopted.size_bytes},
               .owner = adopted.memory});
}

Stream Device::default_stream() const {
  return stream_of(state_, state_->default_queue);
}

Stream Device::new_stream() const {
  return stream_of(state_, state_->backend.new_queue());
}

Stream Device::wrap_stream(void* native_handle) const {
  return stream_of(state_, state_->backend.wrap_queue(native_handle));
}

void Device::wait() const { state_->default_queue->wait(); }

bool Device::operator==(const Device& other) const {
  return &state_->backend == &other.state_->backend;
}

}  // namespace metalloid
