// One dispatch, with Metal's silent failures.
#include <algorithm>
#include <array>
#include <cstring>
#include <list>

#include "compiler/resources.h"
#include "metal/double/objects.h"
#include "runtime/kernel_state.h"

namespace metal_double {
namespace {

namespace ml = metalloid;
using ml::backend::Binding;

struct alignas(256) Page {
  std::array<uint64_t, 512> words{};
};

/// A GPU address reaches memory only if its buffer was made resident.
uint64_t host_address(uint64_t gpu_address, const Dispatch& dispatch) {
  const uint64_t address = gpu_address - gpu_address_tag;
  for (const auto& buffer : dispatch.resident) {
    if (address - reinterpret_cast<uintptr_t>(buffer->data) < buffer->length) {
      return address;
    }
  }
  throw std::runtime_error("an address is in no resident buffer");
}

Binding host_value(void* address, uint64_t size_bytes) {
  return {.address = address,
          .size_bytes = size_bytes,
          .is_host_value = true,
          .bounds_bytes = size_bytes};
}

Binding binding_of(const Slot& slot, const Dispatch& dispatch,
                   std::list<Page>& pages) {
  if (slot.buffer) {
    return {.address = slot.buffer->data + slot.offset,
            .size_bytes = slot.buffer->length - slot.offset,
            .lead_bytes = slot.offset,
            .bounds_bytes = slot.buffer->length};
  }
  auto& words = pages.emplace_back().words;
  std::memcpy(words.data(), slot.bytes.data(), slot.bytes.size());
  for (uint64_t& word : words) {
    if (word >> 48 == gpu_address_tag >> 48) {
      word = host_address(word, dispatch);
    }
  }
  return host_value(words.data(), slot.bytes.size());
}

/// Fills in a texture's binding and its layout's, or a sampler's.
void bind_resource(const ml::msl::Entry& entry, size_t position,
                   const Dispatch& dispatch, std::list<Page>& pages,
                   std::vector<Binding>& bindings) {
  const ml::msl::EntryParameter& parameter = entry.parameters[position];
  auto& words = pages.emplace_back().words;
  if (is_sampler(parameter)) {
    words[0] = dispatch.samplers.at(parameter.index)->state.word;
    bindings[position] = host_value(words.data(), sizeof(words[0]));
    return;
  }
  Texture& texture = *dispatch.textures.at(parameter.index);
  constexpr std::array<uint64_t, 5> types = {0, 1, 2, 3, 7};
  require(
      texture.type == types.at(static_cast<size_t>(*resource_of(parameter))),
      "a texture must be of the parameter's type");
  require(parameter.type.is_const || (texture.usage & 2) != 0,
          "a written texture needs that usage");
  std::memcpy(words.data(), &texture.layout, sizeof texture.layout);
  bindings[layout_position(entry, position)] =
      host_value(words.data(), sizeof texture.layout);
  bindings[position] = {.address = texture.bytes.data(),
                        .size_bytes = texture.bytes.size(),
                        .bounds_bytes = texture.bytes.size()};
}

/// Apple's compiler takes it that no two slots alias (MSL 5.2). So it may move
/// the loads from one before all the stores to another, as these copies do.
std::list<std::vector<Page>> hoist_loads(const ml::msl::Entry& entry,
                                         const Dispatch& dispatch,
                                         std::vector<Binding>& bindings) {
  const auto buffer_of = [&](const ml::msl::EntryParameter& parameter) {
    return has_buffer_slot(parameter) && parameter.type.is_enabled
               ? dispatch.slots.at(parameter.index).buffer
               : nullptr;
  };
  std::list<std::vector<Page>> copies;
  for (size_t index = 0; index < bindings.size(); ++index) {
    const auto buffer = buffer_of(entry.parameters[index]);
    if (buffer && !entry.parameters[index].is_written &&
        std::ranges::any_of(entry.parameters, [&](const auto& other) {
          return other.is_written && buffer_of(other) == buffer;
        })) {
      void* copy =
          copies.emplace_back(buffer->length / sizeof(Page) + 1).data();
      std::memcpy(copy, buffer->data, buffer->length);
      bindings[index].address =
          static_cast<std::byte*>(copy) + bindings[index].lead_bytes;
    }
  }
  return copies;
}

}  // namespace

void execute(const Dispatch& dispatch) {
  const auto [x, y, z] = dispatch.group;
  if (x * y * z > dispatch.pipeline->max_group_size) {
    return;
  }
  const ml::Kernel& kernel = *dispatch.pipeline->kernel;
  ml::detail::KernelState& state = *ml::detail::Access::state(kernel);
  ml::PlanOptions options{.partial_group = true};
  std::list<Page> pages;
  std::vector<Binding> bindings;
  uint64_t memory_bytes = 0;
  for (const auto& parameter : state.source.entry.parameters) {
    const auto& type = parameter.type;
    Binding& binding = bindings.emplace_back();
    if (parameter.built_in) {
      continue;
    }
    if (!type.is_enabled) {
      binding.address = pages.emplace_back().words.data();
    } else if (has_buffer_slot(parameter)) {
      const auto slot = dispatch.slots.find(parameter.index);
      require(slot != dispatch.slots.end(), "missing buffer binding");
      require(slot->second.buffer || type.is_const, "bytes are read-only");
      binding = binding_of(slot->second, dispatch, pages);
    } else if (is_host_sized_memory(parameter) &&
               dispatch.memory.contains(parameter.index)) {
      binding = {nullptr, dispatch.memory.at(parameter.index), memory_bytes};
      binding.bounds_bytes = binding.size_bytes;
      options.threadgroup_memory[parameter.index] = binding.size_bytes;
      memory_bytes += binding.size_bytes;
    }
  }
  for (size_t position = 0; position < bindings.size(); ++position) {
    const auto& parameter = state.source.entry.parameters[position];
    if (parameter.type.is_enabled &&
        (is_texture(parameter) || is_sampler(parameter))) {
      bind_resource(state.source.entry, position, dispatch, pages, bindings);
    }
  }
  require(memory_bytes + state.facts.static_memory_bytes <=
              threadgroup_memory_bytes,
          "threadgroup memory must fit in 32 KB");
  const uint64_t modulus = controls().grid_modulus;
  const ml::Plan plan =
      kernel.plan(ml::Threads(dispatch.threads.width % modulus,
                              dispatch.threads.height % modulus,
                              dispatch.threads.depth % modulus),
                  ml::GroupSize(x, y, z), options);
  if (plan.total_threads != 0) {
    const auto copies = hoist_loads(state.source.entry, dispatch, bindings);
    const ml::backend::Launch launch{plan, bindings, memory_bytes,
                                     dispatch.resident.empty()};
    state.function_for(launch).launch(launch, *state.device->default_queue);
  }
}

}  // namespace metal_double
