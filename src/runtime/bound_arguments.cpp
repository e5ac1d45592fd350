#include "runtime/bound_arguments.h"

#include <algorithm>
#include <new>
#include <variant>

#include "base/checked.h"
#include "base/numbers.h"
#include "plan/checks.h"
#include "runtime/argument_checks.h"
#include "runtime/rules/misfits.h"
#include "runtime/textures/samplers.h"
#include "runtime/textures/texture_layouts.h"

namespace metalloid::detail {

using backend::Binding;

BoundArguments::BoundArguments(const KernelState& kernel, const Plan& plan,
                               std::span<const Argument> arguments)
    : kernel_(kernel),
      plan_(plan),
      bindings_(kernel.source.entry.parameters.size()),
      extents_(kernel.parameters.size()) {
  ArgumentCheck::count(kernel, arguments.size());
  bind_the_rest();
  for (size_t index = 0; index < arguments.size(); ++index) {
    extents_[index] = {};
    bindings_[kernel.positions[index]] = bind(index, arguments[index]);
  }
  // An address in a buffer may point into any other argument.
  is_distinct_ = kernel.address_table == nullptr && !has_overlap();
}

/// Everything that takes no argument.
void BoundArguments::bind_the_rest() {
  // An entry point may copy a small referent that the kernel never reads.
  alignas(backend::Variant::small_value_bytes) static std::array<
      std::byte, backend::Variant::small_value_bytes>
      zeros = {};
  const auto& parameters = kernel_.source.entry.parameters;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const msl::ParameterType& type = parameters[index].type;
    Binding& binding = bindings_[index];
    binding = {};
    if (is_host_sized_memory(parameters[index])) {
      const auto given = plan_.threadgroup_memory.find(parameters[index].index);
      if (given != plan_.threadgroup_memory.end()) {
        binding.size_bytes =
            round_up(given->second, planner::memory_step_bytes);
        binding.bounds_bytes = binding.size_bytes;
      }
      binding.offset_bytes = memory_bytes_;
      memory_bytes_ += binding.size_bytes;
    } else if (!type.is_enabled && is_constant_reference(parameters[index])) {
      binding.address = zeros.data();
    }
  }
}

Binding BoundArguments::bind(size_t index, const Argument& argument) {
  if (kernel_.takes_resources &&
      is_resource(kernel_.source.entry.parameters[kernel_.positions[index]])) {
    return bind_resource(index, argument);
  }
  if (const auto* array = std::get_if<Array>(&argument.value)) {
    if (state_of(*array).pixel_format != 0) {
      argument_misfit(kernel_, index,
                      "is a Texture, but the parameter is a buffer. Give its "
                      "array.")
          .refuse();
    }
    return bind_array(index, *array, false);
  }
  if (const auto* number = std::get_if<Number>(&argument.value)) {
    return bind_numbers(index, {number, 1});
  }
  if (const auto* numbers = std::get_if<Numbers>(&argument.value)) {
    return bind_numbers(index, *numbers);
  }
  if (const auto* view = std::get_if<Strided>(&argument.value)) {
    Binding binding = bind_array(index, view->array, true);
    if (view->is_bounded_by_storage) {
      bound(index, state_of(view->array).memory, binding);
    }
    return binding;
  }
  return bind_bytes(index, std::get<Bytes>(argument.value).data);
}

Binding BoundArguments::bind_resource(size_t index, const Argument& argument) {
  const msl::Entry& entry = kernel_.source.entry;
  const size_t position = kernel_.positions[index];
  if (is_sampler(entry.parameters[position])) {
    if (!holds_sampler(argument)) {
      argument_misfit(kernel_, index, "is no sampler. Give a Sampler.")
          .refuse();
    }
    return bind_bytes(index, std::get<Bytes>(argument.value).data);
  }
  const Array* array = array_in(argument);
  if (array == nullptr) {
    argument_misfit(kernel_, index,
                    "is a host value. Give an array or a Texture.")
        .refuse();
  }
  using Layout = __rt::TextureLayout;
  bindings_[layout_position(entry, position)] = {
      .address = new (values_.add(sizeof(Layout), alignof(Layout)))
          Layout(texture_layout(kernel_, index, state_of(*array))),
      .size_bytes = sizeof(Layout),
      .is_host_value = true,
      .bounds_bytes = sizeof(Layout)};
  return bind_array(index, *array, true);
}

Binding BoundArguments::bind_array(size_t index, const Array& array,
                                   bool as_it_is) {
  const ArrayState& state = state_of(array);
  ArgumentCheck(kernel_, index).array(state, as_it_is);
  Binding binding = {.address = state.data,
                     .size_bytes = state.reach.size_bytes()};
  bound(index, state.reach, binding);
  return binding;
}

void BoundArguments::bound(size_t index, const Extent& extent,
                           Binding& binding) {
  extents_[index] = extent;
  binding.lead_bytes =
      reinterpret_cast<uintptr_t>(binding.address) - extent.begin;
  binding.bounds_bytes = extent.size_bytes();
}

Binding BoundArguments::bind_numbers(size_t index,
                                     std::span<const Number> numbers) {
  const ArgumentCheck check(kernel_, index);
  check.numbers(numbers.size());
  const Parameter& parameter = kernel_.parameters[index];
  const DType dtype = parameter.dtype.value_or(DType::uint8);
  const uint64_t scalar_bytes = size_bytes(dtype);
  const uint64_t size =
      numbers.size() / parameter.components * parameter.element_size_bytes;
  std::byte* const start = values_.add(size, parameter.alignment_bytes);

  std::byte* element = start;
  uint32_t component = 0;
  for (const Number& number : numbers) {
    if (!store_number(number, dtype, element + component * scalar_bytes)) {
      check.refuse_number(number, dtype);
    }
    if (++component == parameter.components) {
      component = 0;
      element += parameter.element_size_bytes;
    }
  }
  return {.address = start,
          .size_bytes = size,
          .is_host_value = true,
          .bounds_bytes = size};
}

Binding BoundArguments::bind_bytes(size_t index,
                                   std::span<const std::byte> bytes) {
  ArgumentCheck(kernel_, index).bytes(bytes.size());
  std::byte* start =
      values_.add(bytes.size(), kernel_.parameters[index].alignment_bytes);
  std::copy(bytes.begin(), bytes.end(), start);
  return {.address = start,
          .size_bytes = bytes.size(),
          .is_host_value = true,
          .bounds_bytes = bytes.size()};
}

bool BoundArguments::has_overlap() {
  const size_t count = kernel_.parameters.size();
  for (size_t written = 0; written < count; ++written) {
    if (!kernel_.may_write(written)) {
      continue;
    }
    for (size_t other = 0; other < count; ++other) {
      if (other != written && extents_[written].overlaps(extents_[other])) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace metalloid::detail
