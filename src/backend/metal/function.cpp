#include "backend/metal/function.h"

#include <cstring>
#include <set>

#include "backend/metal/queue.h"
#include "backend/metal/textures.h"
#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::backend::metal {
namespace {

using Form = msl::MetalRequest::Form;

constexpr uint32_t last_slot = 30;
constexpr uint64_t max_inline_bytes = 4095;
constexpr uint64_t simd_width = 32;
constexpr size_t geometry_words = 12;

Size size_of(const Size3& size) { return {size.x, size.y, size.z}; }

/// Whether Metal would refuse the parameter as it is written, or, for the two
/// built-ins that describe a stage-in region there, give it another value.
bool needs_rewrite(const msl::EntryParameter& parameter) {
  if (!parameter.built_in) {
    return has_buffer_slot(parameter) && parameter.index > last_slot;
  }
  const std::optional<DType> dtype = parameter.type.dtype;
  return (dtype != DType::uint32 && dtype != DType::uint16) ||
         parameter.built_in == msl::BuiltIn::grid_size ||
         parameter.built_in == msl::BuiltIn::grid_origin;
}

msl::MetalRequest request_for(const msl::Entry& entry, const Variant& variant) {
  // Apple's compiler takes it that slots do not alias, and knows nothing of
  // addresses that it reads from the table.
  const auto may_alias = [&](const msl::EntryParameter& parameter) {
    return !variant.is_distinct && parameter.type.is_enabled &&
           parameter.space == msl::AddressSpace::device;
  };
  bool is_rewritten = variant.is_sliced || !variant.is_distinct;
  std::set<uint32_t> taken;
  for (const msl::EntryParameter& parameter : entry.parameters) {
    is_rewritten |= needs_rewrite(parameter);
    if (has_buffer_slot(parameter)) {
      taken.insert(parameter.index);
    }
  }
  msl::MetalRequest request{is_rewritten ? Form::rewritten : Form::whole,
                            last_slot};
  // A required size is compiled as MSL 4.0, so the text must be preprocessed.
  if (!is_rewritten && entry.required_group_size[0] != 0) {
    request.form = Form::alone;
  }
  for (uint32_t slot = 0; slot <= last_slot; ++slot) {
    request.table_slot = taken.contains(slot) ? request.table_slot : slot;
  }
  for (uint32_t i = 0; is_rewritten && i < entry.parameters.size(); ++i) {
    const msl::EntryParameter& parameter = entry.parameters[i];
    if (has_buffer_slot(parameter) &&
        (parameter.index > last_slot || may_alias(parameter) ||
         parameter.index == request.table_slot)) {
      request.indirect_buffers.push_back(i);
    }
  }
  return request;
}

class MetalFunction final : public Function {
 public:
  MetalFunction(const KernelSource& source, const Variant& variant,
                Pipelines& pipelines, Buffers& buffers)
      : entry_(source.entry),
        buffers_(buffers),
        request_(request_for(entry_, variant)),
        pipeline_(pipelines.make(source, request_, variant.launch_bound)) {
    const AutoreleasePool pool;
    const uint64_t limit = send(pipeline_.get(), max_total_threads);
    info_ = {limit, std::min<uint64_t>(limit, 256),
             send(pipeline_.get(), static_memory_length)};
    const uint64_t width = send(pipeline_.get(), execution_width);
    if (width != simd_width && entry_.traits.simd_operations) {
      throw DeviceError(
          formatted("[compile] '{}' uses SIMD groups of {} threads, but this "
                    "GPU's have {}. Use the device \"cpu\".",
                    entry_.name, simd_width, width),
          width, simd_width);
    }
  }

  const FunctionInfo& info() const override { return info_; }

  std::string quoted_name() const { return formatted("'{}'", entry_.name); }

  void launch(const Launch& launch, Queue& queue) const override {
    auto& own = static_cast<CommandQueue&>(queue);
    if (!takes_resources()) {
      own.submit(quoted_name(), compute_encoder,
                 [&](Commands& commands) { encode(launch, commands); });
      return;
    }
    const AutoreleasePool pool;
    const LaunchResources resources(entry_, launch, buffers_.device(),
                                    buffers_);
    own.submit(quoted_name(), blit_encoder,
               [&](Commands& commands) { resources.copy_in(commands); });
    own.submit(quoted_name(), compute_encoder, [&](Commands& commands) {
      resources.bind(commands);
      encode(launch, commands);
    });
    own.submit(quoted_name(), blit_encoder,
               [&](Commands& commands) { resources.copy_out(commands); });
  }

  bool takes_resources() const {
    return std::ranges::any_of(entry_.parameters, msl::is_resource);
  }

  void encode(const Launch& launch, Commands& commands) const {
    send(commands.encoder, set_pipeline, pipeline_.get());
    commands.resources.push_back(pipeline_);
    std::vector<uint64_t> table(geometry_words);
    for (size_t i = 0; i < entry_.parameters.size(); ++i) {
      bind(i, launch.bindings[i], commands, table);
    }
    dispatch(launch.plan, commands, table);
  }

 private:
  Region region_of(const Binding& binding) const {
    if (!binding.is_host_value) {
      return buffers_.find(binding.address, binding.size_bytes);
    }
    Object buffer = buffers_.temporary(binding.size_bytes);
    std::memcpy(send(buffer.get(), buffer_contents), binding.address,
                binding.size_bytes);
    return {std::move(buffer)};
  }

  void bind_slot(uint32_t slot, const Binding& binding,
                 Commands& commands) const {
    if (binding.is_host_value && binding.size_bytes != 0 &&
        binding.size_bytes <= max_inline_bytes) {
      send(commands.encoder, set_bytes, binding.address, binding.size_bytes,
           slot);
      return;
    }
    const Region region = region_of(binding);
    send(commands.encoder, set_buffer, commands.keep(region),
         region.offset_bytes, slot);
  }

  void bind(size_t index, const Binding& binding, Commands& commands,
            std::vector<uint64_t>& table) const {
    const msl::EntryParameter& parameter = entry_.parameters[index];
    const msl::ParameterType& type = parameter.type;
    if (std::ranges::binary_search(request_.indirect_buffers, index)) {
      const Region region = region_of(binding);
      const bool may_write = !type.is_const || parameter.is_written;
      send(commands.encoder, use_resource, commands.keep(region),
           ResourceUsageRead | (may_write ? ResourceUsageWrite : 0));
      table.push_back(send(region.buffer.get(), gpu_address) +
                      region.offset_bytes);
    } else if (type.is_enabled && has_buffer_slot(parameter)) {
      bind_slot(parameter.index, binding, commands);
    } else if (type.is_enabled && is_host_sized_memory(parameter)) {
      send(commands.encoder, set_threadgroup_memory, binding.size_bytes,
           parameter.index);
    }
  }

  void dispatch(const Plan& plan, Commands& commands,
                std::vector<uint64_t>& table) const {
    const uint64_t count = plan.slice_count();
    for (uint64_t index = 0; index < count; ++index) {
      const Slice slice = plan.slice(index);
      if (request_.form == Form::rewritten) {
        for (size_t axis = 0; axis < 3; ++axis) {
          table[axis] = slice.first_block[axis] * plan.block_size[axis];
          table[3 + axis] = slice.first_block[axis];
          table[6 + axis] = plan.threads[axis];
          table[9 + axis] = plan.groups[axis];
        }
        bind_slot(request_.table_slot,
                  {.address = table.data(),
                   .size_bytes = table.size() * sizeof(uint64_t),
                   .is_host_value = true},
                  commands);
      }
      send(commands.encoder, dispatch_threads, size_of(slice.threads),
           size_of(plan.block_size));
    }
  }

  msl::Entry entry_;
  Buffers& buffers_;
  msl::MetalRequest request_;
  Object pipeline_;
  FunctionInfo info_;
};

/// A command buffer runs once, so each replay encodes a new one. Its encoder is
/// serial: a dispatch starts when the one before it has finished.
class OneCommandBuffer final : public Recording {
 public:
  void replay(std::span<const Step> steps, Queue& queue) override {
    // A texture's copies need encoders of their own.
    if (std::ranges::any_of(steps, [](const Step& step) {
          return function_of(step).takes_resources();
        })) {
      Recording::replay(steps, queue);
      return;
    }
    if (names_.empty()) {
      for (const Step& step : steps) {
        const std::string name = function_of(step).quoted_name();
        if (names_.find(name) == std::string::npos) {
          names_ += (names_.empty() ? "" : ", ") + name;
        }
      }
    }
    static_cast<CommandQueue&>(queue).submit(
        names_, compute_encoder, [&](Commands& commands) {
          for (const Step& step : steps) {
            function_of(step).encode(step.launch, commands);
          }
        });
  }

 private:
  static const MetalFunction& function_of(const Step& step) {
    return static_cast<const MetalFunction&>(step.function);
  }

  std::string names_;
};

}  // namespace

std::unique_ptr<Function> make_function(const KernelSource& source,
                                        const Variant& variant,
                                        Pipelines& pipelines,
                                        Buffers& buffers) {
  return std::make_unique<MetalFunction>(source, variant, pipelines, buffers);
}

std::unique_ptr<Recording> make_recording() {
  return std::make_unique<OneCommandBuffer>();
}

}  // namespace metalloid::backend::metal
