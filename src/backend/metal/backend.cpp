#include "backend/metal/backend.h"

#include "backend/metal/function.h"
#include "backend/metal/queue.h"
#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::backend::metal {
namespace {

// Metal does not tell. Apple's smallest GPUs have about this many cores.
constexpr uint32_t assumed_cores = 8;

Object default_device() {
  Object device = adopted(System::get().create_device());
  if (!device || !send(device.get(), supports_family, GPUFamilyMetal3)) {
    throw DeviceError(
        "[open] This machine has no GPU that supports Metal 3. Use the device "
        "\"cpu\".");
  }
  return device;
}

Limits limits_of(Id device) {
  const Size group = send(device, max_threads_per_threadgroup);
  Limits limits = Limits::metal();
  // Buffers past the slots are passed by their addresses.
  limits.max_buffers = Limits::none;
  limits.max_group_size =
      std::min({limits.max_group_size, group.width, group.height, group.depth});
  limits.max_threadgroup_memory_bytes = send(device, max_threadgroup_memory);
  limits.max_buffer_bytes = send(device, max_buffer_length);
  return limits;
}

[[noreturn]] void refuse_binaries() {
  throw DeviceError(
      "[compile] Kernels for Metal have no binary of their own. Compile them "
      "from source, on the device.");
}

class NoCompiler final : public Compiler {
 public:
  std::string identity() const override { return "Metal"; }
  Variant likeliest_variant(const msl::Entry& /*entry*/) const override {
    return {.is_distinct = true};
  }
  Binary compile(const KernelSource& /*source*/,
                 const Variant& /*variant*/) const override {
    refuse_binaries();
  }
};

class MetalBackend final : public Backend {
 public:
  const DeviceInfo& info() const override { return info_; }
  const Limits& limits() const override { return limits_; }
  const Compiler& compiler() const override { return compiler_; }

  Variant variant_for(const msl::Entry& /*entry*/,
                      const Launch& launch) const override {
    return {.is_sliced = launch.plan.slice_count() > 1,
            .is_distinct = launch.is_distinct};
  }

  std::unique_ptr<Function> load(const Binary& /*binary*/,
                                 const msl::Entry& /*entry*/,
                                 const Variant& /*variant*/) override {
    refuse_binaries();
  }

  std::unique_ptr<Function> load_source(const KernelSource& source,
                                        const Variant& variant) override {
    if (source.entry.traits.uses_double) {
      throw CompileError(
          formatted("[compile] '{}' uses double, which Metal does not have. "
                    "Use float, or another device.",
                    source.entry.name));
    }
    return make_function(source, variant, pipelines_, buffers_);
  }

  Memory allocate(uint64_t size_bytes) override {
    return buffers_.allocate(size_bytes);
  }

  Adopted adopt(void* native_buffer) override {
    auto* buffer = static_cast<Id>(native_buffer);
    return {buffers_.adopt(buffer), send(buffer, buffer_length)};
  }

  std::unique_ptr<Recording> new_recording() override {
    return make_recording();
  }

  std::shared_ptr<Queue> new_queue() override {
    return std::make_shared<CommandQueue>(device_, buffers_);
  }

  std::shared_ptr<Queue> wrap_queue(void* native_handle) override {
    if (native_handle == nullptr || native_handle == queue_->native_handle()) {
      return queue_;
    }
    return std::make_shared<CommandQueue>(device_, buffers_,
                                          static_cast<Id>(native_handle));
  }

  const Buffers& buffers() const { return buffers_; }

 private:
  Object device_ = default_device();
  DeviceInfo info_ = {.name = "metal",
                      .description = text_of(send(device_.get(), device_name)),
                      .target = Target::metal,
                      .memory_bytes = send(device_.get(), working_set_size),
                      .compute_units = assumed_cores};
  Limits limits_ = limits_of(device_.get());
  NoCompiler compiler_;
  Buffers buffers_{device_};
  Pipelines pipelines_{device_};
  std::shared_ptr<Queue> queue_ =
      std::make_shared<CommandQueue>(device_, buffers_);
};

}  // namespace

void* buffer_at(const Backend& backend, const void* address) {
  const auto* metal = dynamic_cast<const MetalBackend*>(&backend);
  if (metal == nullptr || address == nullptr) {
    return nullptr;
  }
  const Region region = metal->buffers().find(address, 1);
  return region.is_borrowed ? nullptr : region.buffer.get();
}

std::unique_ptr<Backend> open(uint64_t index) {
  const AutoreleasePool pool;
  if (index != 0) {
    throw DeviceError(
        formatted("[open] There is no device metal:{}. Use \"metal\".", index));
  }
  return std::make_unique<MetalBackend>();
}

}  // namespace metalloid::backend::metal
