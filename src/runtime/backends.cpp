#include "runtime/backends.h"

#include <utility>

#include "backend/cpu/backend.h"
#include "backend/cuda/backend.h"
#include "backend/cuda/nvrtc.h"
#include "base/format.h"
#include "base/log.h"
#include "base/numerals.h"
#include "base/once_map.h"
#include "metalloid/error.h"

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
  throw DeviceError(
      "[open] This build has no Metal back end. Use the device \"cpu\" or "
      "\"cuda\".");
}

}  // namespace

void add_cuda_library_folder(std::string path) {
  backend::cuda::add_nvrtc_folder(std::move(path));
}

backend::Backend& detail::backend_named(std::string_view name) {
  // Never destroyed: arrays in other static objects may outlive this one.
  static auto& backends =
      *new OnceMap<DeviceName, std::unique_ptr<backend::Backend>>;
  const DeviceName parsed = parse_device_name(name);
  return *backends.get(parsed, [&] { return open_backend(parsed); });
}

std::vector<DeviceInfo> detail::describe_backends() {
  std::vector<DeviceInfo> devices;
  try {
    devices = backend::cuda::describe(backend::cuda::Driver::system());
  } catch (const DeviceError& error) {
    log_line("no CUDA device: {}", error.what());
  }
  devices.push_back(backend_named("cpu").info());
  return devices;
}

}  // namespace metalloid
