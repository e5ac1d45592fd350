#include "backend/cuda/backend.h"

#include <array>

#include "backend/cuda/compiler.h"
#include "backend/cuda/context.h"
#include "backend/cuda/function.h"
#include "backend/cuda/graph.h"
#include "backend/cuda/queue.h"
#include "backend/cuda/variants.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

constexpr int oldest_driver_version = 12000;

int driver_version(const Driver& driver) {
  int version = 0;
  driver.check(driver.version(&version), "open");
  if (version < oldest_driver_version) {
    throw DeviceError(
        formatted("[open] NVIDIA's driver is for CUDA {}, but {} is the oldest "
                  "that works. Install a newer driver.",
                  version / 1000, oldest_driver_version / 1000));
  }
  return version;
}

DeviceInfo describe_one(const Driver& driver, int index) {
  int device = 0;
  std::array<char, 256> name = {};
  size_t memory_bytes = 0;
  int multiprocessors = 0;
  driver.check(driver.device_at(&device, index), "open");
  driver.check(driver.device_name(name.data(), name.size() - 1, device),
               "open");
  driver.check(driver.device_memory(&memory_bytes, device), "open");
  driver.check(driver.device_attribute(
                   &multiprocessors, DeviceAttribute::multiprocessors, device),
               "open");
  return {.name = formatted("cuda:{}", index),
          .description = name.data(),
          .target = Target::cuda,
          .index = index,
          .memory_bytes = memory_bytes,
          .compute_units = static_cast<uint32_t>(multiprocessors)};
}

Limits limits_of(const Context& context, const DeviceInfo& info) {
  const auto figure = [&](DeviceAttribute which) {
    return static_cast<uint64_t>(context.attribute(which));
  };
  return {.origin = info.name,
          .max_groups_per_axis = {figure(DeviceAttribute::max_blocks_x),
                                  figure(DeviceAttribute::max_blocks_y),
                                  figure(DeviceAttribute::max_blocks_z)},
          .max_group_size = figure(DeviceAttribute::max_block_size),
          .max_threadgroup_memory_bytes =
              figure(DeviceAttribute::max_shared_bytes_by_opt_in),
          .max_buffer_bytes = info.memory_bytes};
}

int architecture_of(const Context& context, const DeviceInfo& info) {
  const int architecture =
      context.attribute(DeviceAttribute::major_version) * 10 +
      context.attribute(DeviceAttribute::minor_version);
  if (architecture < oldest_architecture) {
    throw DeviceError(
        formatted("[open] {} ({}) is sm_{}, but sm_{} is the oldest that "
                  "works. Use a newer GPU, or the device \"cpu\".",
                  info.name, info.description, architecture,
                  oldest_architecture),
        static_cast<uint64_t>(architecture), oldest_architecture);
  }
  return architecture;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Driver& driver, DeviceInfo info)
      : info_(std::move(info)),
        context_(driver, info_.index),
        limits_(limits_of(context_, info_)),
        compiler_(context_, architecture_of(context_, info_),
                  driver_version(driver)),
        max_parameter_bytes_(driver_version(driver) >= 12010 ? 32764 : 4096),
        default_queue_(std::make_shared<CudaQueue>(context_, nullptr)) {}

  const DeviceInfo& info() const override { return info_; }
  const Limits& limits() const override { return limits_; }
  const Compiler& compiler() const override { return compiler_; }

  Variant variant_for(const msl::Entry& entry,
                      const Launch& launch) const override {
    return cuda::variant_for(entry, launch, max_parameter_bytes_);
  }

  std::unique_ptr<Function> load(const Binary& binary, const msl::Entry& entry,
                                 const Variant& variant) override {
    auto cubin = msl::wire::decode<msl::CudaCode>(binary);
    const LoadedKernel& kernel =
        kernels_.get(Hasher().add(entry.name).add(cubin.code).hex(),
                     [&] { return LoadedKernel(context_, cubin, entry); });
    return std::make_unique<CudaFunction>(context_, kernel, entry, variant,
                                          std::move(cubin.notes),
                                          info_.compute_units);
  }

  Memory allocate(uint64_t size_bytes) override {
    return context_.allocate(size_bytes);
  }

  std::unique_ptr<Recording> new_recording() override {
    return new_graph(context_);
  }

  std::shared_ptr<Queue> new_queue() override {
    return std::make_shared<CudaQueue>(context_);
  }

  std::shared_ptr<Queue> wrap_queue(void* native_handle) override {
    return native_handle == nullptr
               ? default_queue_
               : std::make_shared<CudaQueue>(context_, native_handle);
  }

 private:
  DeviceInfo info_;
  Context context_;
  Limits limits_;
  CubinCompiler compiler_;
  uint64_t max_parameter_bytes_;
  std::shared_ptr<CudaQueue> default_queue_;
  OnceMap<std::string, LoadedKernel> kernels_;
};

}  // namespace

std::vector<DeviceInfo> describe(const Driver& driver) {
  int count = 0;
  driver.check(driver.device_count(&count), "open");
  std::vector<DeviceInfo> devices;
  devices.reserve(static_cast<size_t>(count));
  for (int index = 0; index < count; ++index) {
    devices.push_back(describe_one(driver, index));
  }
  return devices;
}

std::unique_ptr<Backend> open(const Driver& driver, uint64_t index) {
  std::vector<DeviceInfo> devices = describe(driver);
  if (index >= devices.size()) {
    throw DeviceError(
        formatted("[open] There is no cuda:{}: CUDA sees {}, numbered from 0. "
                  "Use a lower number, or check CUDA_VISIBLE_DEVICES.",
                  index, count_of(devices.size(), "GPU")),
        index, devices.size());
  }
  return std::make_unique<CudaBackend>(driver, std::move(devices[index]));
}

}  // namespace metalloid::backend::cuda
