#include "runtime/backends.h"

#include <utility>

#include "backend/cpu/backend.h"
#include "backend/cuda/backend.h"
#include "backend/cuda/libraries.h"
#include "backend/metal/backend.h"
#include "base/format.h"
#include "base/log.h"
#include "base/never_destroyed.h"
#include "base/numerals.h"
#include "base/once_map.h"
#include "metalloid/error.h"
#include "runtime/metal_self_test.h"

namespace metalloid {
namespace {

struct DeviceName {
  Target target;
  uint64_t index;

  friend bool operator==(const DeviceName&, const DeviceName&) = default;
};

DeviceName parse_device_name(std::string_view name) {
  const size_t colon = name.find(':');
  const std::string_view kind = name.substr(0, colon);
  const auto index = colon == std::string_view::npos
                         ? std::optional<uint64_t>(0)
                         : parse_unsigned(name.substr(colon + 1));
  if (kind == "cpu" && index == 0) {
    return {Target::cpu, 0};
  }
  if (index && (kind == "cuda" || kind == "metal")) {
    return {kind == "cuda" ? Target::cuda : Target::metal, *index};
  }
  throw DeviceError(
      formatted("[open] There is no device called '{}'. Use \"cpu\", \"cuda\", "
                "\"cuda:N\" or \"metal\".",
                name));
}

std::unique_ptr<backend::Backend> open_backend(const DeviceName& name) {
  switch (name.target) {
    case Target::cpu:
      return backend::cpu::open();
    case Target::cuda:
      return backend::cuda::open(backend::cuda::Driver::system(), name.index);
    case Target::metal:
      break;
  }
  return backend::metal::open(name.index);
}

bool passes_self_test(const Device& metal) {
  try {
    detail::run_quick_metal_test(metal);
    return true;
  } catch (const Error& error) {
    write_log_line(formatted(
        "warning: Metal failed its self-test, so the CPU comes first: {}",
        error.what()));
    return false;
  }
}

/// Before the CPU only if it has been seen to work on this machine.
void add_metal(std::vector<DeviceInfo>& devices) {
  try {
    const Device metal = Device::open("metal");
    static const bool works = passes_self_test(metal);
    devices.insert(devices.end() - (works ? 1 : 0), metal.info());
  } catch (const DeviceError& error) {
    log_line("no Metal device: {}", error.what());
  }
}

}  // namespace

void add_cuda_library_folder(std::string path) {
  backend::cuda::add_library_folder(std::move(path));
}

backend::Backend& detail::backend_named(std::string_view name) {
  // Never destroyed: arrays in other static objects may outlive this one.
  constinit static NeverDestroyed<
      OnceMap<DeviceName, std::unique_ptr<backend::Backend>>>
      backends;
  const DeviceName parsed = parse_device_name(name);
  return *backends->get(parsed, [&] { return open_backend(parsed); });
}

std::vector<DeviceInfo> detail::describe_backends() {
  std::vector<DeviceInfo> devices;
  try {
    devices = backend::cuda::describe(backend::cuda::Driver::system());
  } catch (const DeviceError& error) {
    log_line("no CUDA device: {}", error.what());
  }
  devices.push_back(backend_named("cpu").info());
  add_metal(devices);
  return devices;
}

}  // namespace metalloid
