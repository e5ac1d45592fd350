#include "runtime/kernel_state.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "check/compiler.h"
#include "runtime/build.h"
#include "runtime/kernel_facts.h"
#include "runtime/textures/texture_layouts.h"

namespace metalloid::detail {

KernelState::KernelState(std::shared_ptr<DeviceState> owner,
                         backend::KernelSource kernel_source)
    : device(std::move(owner)),
      source(std::move(kernel_source)),
      takes_resources(
          std::ranges::any_of(source.entry.parameters, msl::is_resource)),
      safe_parameters_(texture_parameters(source.entry)) {
  const backend::Backend& hardware = device->backend;
  backend::Variant likeliest =
      hardware.compiler().likeliest_variant(source.entry);
  likeliest.is_unchecked = source.is_unchecked;
  likeliest.proved_parameters =
      source.is_unchecked ? 0 : prover.proved() | safe_parameters_;
  const backend::FunctionInfo& info = function_of(likeliest).info();
  facts = facts_of(source.entry, info, hardware.info().target);
  if (hardware.info().target != Target::cpu) {
    facts.compute_units = std::max(hardware.info().compute_units, 1U);
  }

  for (size_t index = 0; index < source.entry.parameters.size(); ++index) {
    const msl::EntryParameter& declared = source.entry.parameters[index];
    const msl::ParameterType& type = declared.type;
    if (is_buffer(declared) && type.is_enabled &&
        resource_of(declared) != msl::Resource::layout) {
      positions.push_back(index);
      if (declared.holds_addresses) {
        address_table = &declared;
      }
      parameters.push_back(
          {.name = declared.name,
           .declaration = declared.declaration,
           .index = declared.index,
           .is_writable = !type.is_const,
           .is_reference = declared.is_reference,
           .dtype = type.dtype,
           .components = type.components,
           .element_size_bytes = is_texture(declared) ? 1 : type.size_bytes,
           .alignment_bytes = type.alignment_bytes});
    }
  }
}

KernelState& KernelState::specialised_for(const backend::Launch& launch) {
  if (!takes_resources) {
    return *this;
  }
  const std::vector<uint32_t> states = states_of(source.entry, launch);
  const std::string key(msl::resource_states);
  if (!source.constants.contains(key) &&
      std::ranges::equal(states, source.entry.parameters, {}, {},
                         msl::likeliest_state)) {
    return *this;
  }
  return *specialised_.get(states, [&] {
    backend::KernelSource special = source;
    special.constants[key] = Numbers(states.begin(), states.end());
    msl::NeutralKernel neutral =
        source.module->kernel(source.entry.name, special.constants);
    special.entry = std::move(neutral.entry);
    special.bitcode = std::move(neutral.bitcode);
    return std::make_unique<KernelState>(device, std::move(special));
  });
}

const backend::Function& KernelState::function_for(
    const backend::Launch& launch) {
  return specialised_for(launch).own_function_for(launch);
}

const backend::Function& KernelState::own_function_for(
    const backend::Launch& launch) {
  backend::Variant variant = device->backend.variant_for(source.entry, launch);
  variant.is_unchecked = source.is_unchecked;
  variant.proved_parameters =
      source.is_unchecked ? 0 : prover.prove(launch) | safe_parameters_;
  const Size3& block = launch.plan.block_size;
  const uint64_t threads = block.x * block.y * block.z;
  const auto revised = [&]() -> const backend::Function& {
    const backend::Function* function = &function_of(variant);
    while (function->revise(launch, variant)) {
      function = &function_of(variant);
    }
    return *function;
  };
  const backend::Function& natural = revised();
  if (threads <= natural.info().max_block_size) {
    return natural;
  }
  variant.leave_room_for(threads);
  const backend::Function& bounded = revised();
  const uint64_t limit = bounded.info().max_block_size;
  if (threads > limit) {
    throw LaunchError(
        formatted("[launch] The group has {}, but '{}' as compiled for {} can "
                  "have at most {}. Use a smaller group.",
                  count_of(threads, "thread"), facts.name,
                  device->backend.info().name, with_commas(limit)),
        threads, limit);
  }
  return bounded;
}

const check::Program& KernelState::checked_program() {
  return checked_programs_.get({}, [&] {
    return check::Program(build_binary(check::Compiler(), source, {}));
  });
}

const backend::Function& KernelState::function_of(
    const backend::Variant& variant) {
  return *functions_.get(variant, [&] {
    return build_function(device->backend, source, variant);
  });
}

}  // namespace metalloid::detail
