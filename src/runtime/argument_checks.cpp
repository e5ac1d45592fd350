#include "runtime/argument_checks.h"

#include "base/format.h"
#include "base/numbers.h"
#include "base/numerals.h"

namespace metalloid::detail {

void ArgumentCheck::count(const KernelState& kernel, size_t given) {
  const size_t needed = kernel.parameters.size();
  if (given == needed) {
    return;
  }
  std::string names;
  for (const Parameter& parameter : kernel.parameters) {
    names += (names.empty() ? "" : ", ") + parameter.name;
  }
  throw ArgumentError(
      formatted("[launch] '{}' takes {} ({}), but was given {}. Give one for "
                "each buffer parameter, in order.",
                kernel.facts.name, count_of(needed, "argument"), names, given),
      given, needed);
}

void ArgumentCheck::no_addresses(const KernelState& kernel,
                                 std::string_view operation,
                                 std::string_view reason) {
  if (kernel.address_table != nullptr) {
    throw ArgumentError(
        formatted("[{}] '{}' of '{}' holds addresses, and {}. Give each buffer "
                  "as a parameter of its own, or as an offset into one.",
                  operation, kernel.address_table->declaration,
                  kernel.facts.name, reason));
  }
}

void ArgumentCheck::reachable(const KernelState& kernel,
                              std::string_view operation) {
  if (kernel.address_table != nullptr &&
      kernel.device->backend.info().target == Target::metal) {
    no_addresses(kernel, operation,
                 "Metal would have to be told which buffers they are in");
  }
}

void ArgumentCheck::array(const ArrayState& array, bool as_it_is) const {
  const DeviceState& device = *kernel_.device;
  if (&array.device->backend != &device.backend) {
    throw ArgumentError(message(formatted(
        "is on {}, but the kernel is on {}. Copy it to the kernel's device.",
        array.device->backend.info().name, device.backend.info().name)));
  }
  dtype(array.dtype);
  if (!array.is_writable && parameter_.is_writable &&
      kernel_.may_write(index_)) {
    throw ArgumentError(
        message("is a read-only array, but the kernel may write it. Give a "
                "writable array."));
  }
  if (!array.is_contiguous && !as_it_is) {
    throw ArgumentError(message(formatted(
        "has shape {} and strides {}, so it is not contiguous. Give a "
        "contiguous copy, or strided(x) if the kernel applies the strides.",
        to_string(array.shape), describe_strides(array.strides))));
  }
  const auto address = reinterpret_cast<uintptr_t>(array.data);
  array_size(array.reach.end - address, as_it_is);
  if ((address & (parameter_.alignment_bytes - 1)) != 0 && array.size != 0) {
    const uint64_t alignment = address & -address;
    throw ArgumentError(
        message(formatted("is aligned to {}, but its type needs {}. Start the "
                          "view at a multiple of that, or use a packed type.",
                          count_of(alignment, "byte"),
                          parameter_.alignment_bytes)),
        alignment, parameter_.alignment_bytes);
  }
  if (array.reach.size_bytes() > device.limits.max_buffer_bytes &&
      device.limits.max_buffer_bytes <
          device.backend.limits().max_buffer_bytes) {
    throw ArgumentError(
        message(formatted(
            "has {}, but the limit of {} is {}. Work in smaller pieces.",
            count_of(array.reach.size_bytes(), "byte"), device.limits.origin,
            with_commas(device.limits.max_buffer_bytes))),
        array.reach.size_bytes(), device.limits.max_buffer_bytes);
  }
}

void ArgumentCheck::numbers(size_t count) const {
  read_only();
  if (!parameter_.dtype) {
    throw ArgumentError(
        message("is a number, but the parameter has no scalar type to convert "
                "it to. Give the struct's bytes, or an array."));
  }
  const uint32_t components = parameter_.components;
  if (parameter_.is_reference ? count != components : count % components != 0) {
    throw ArgumentError(
        message(formatted(
            "has {}, but needs {}{}. Give one for each component.",
            count_of(count, "number"),
            parameter_.is_reference ? "" : "a multiple of ", components)),
        count, components);
  }
}

void ArgumentCheck::bytes(uint64_t size_bytes) const {
  read_only();
  const uint64_t needed = parameter_.element_size_bytes;
  if (parameter_.is_reference && size_bytes != needed) {
    throw ArgumentError(
        message(formatted("has {}, but its type has {}. Match the kernel's "
                          "layout, padding included: a float3 takes 16 bytes.",
                          count_of(size_bytes, "byte"), with_commas(needed))),
        size_bytes, needed);
  }
  whole_elements(size_bytes);
}

void ArgumentCheck::refuse_number(const Number& number, DType dtype) const {
  throw ArgumentError(message(formatted(
      "is {}, but {} holds {}. Give such a number, or change the parameter's "
      "type.",
      describe_number(number), msl_name_of(dtype), describe_range(dtype))));
}

void ArgumentCheck::dtype(DType given) const {
  const DType needed = parameter_.dtype.value_or(given);
  const bool is_byte_pointer =
      (needed == DType::int8 || needed == DType::uint8) &&
      parameter_.components == 1 && !parameter_.is_reference;
  if (given != needed && !is_byte_pointer) {
    throw ArgumentError(message(
        formatted("is an array of {}, but the kernel takes {}. Convert it, or "
                  "reinterpret it if its bits are meant.",
                  name_of(given), name_of(needed))));
  }
}

void ArgumentCheck::array_size(uint64_t size_bytes, bool as_it_is) const {
  const uint64_t needed = parameter_.element_size_bytes;
  if (parameter_.is_reference && size_bytes < needed) {
    throw ArgumentError(
        message(formatted("has {}, but its type has {}. Give a larger array.",
                          count_of(size_bytes, "byte"), with_commas(needed))),
        size_bytes, needed);
  }
  if (!parameter_.is_reference && !as_it_is) {
    whole_elements(size_bytes);
  }
}

void ArgumentCheck::whole_elements(uint64_t size_bytes) const {
  const uint64_t element = parameter_.element_size_bytes;
  if (size_bytes % element != 0) {
    throw ArgumentError(
        message(formatted(
            "has {}, which is no whole number of its {}-byte elements. {}",
            count_of(size_bytes, "byte"), element,
            parameter_.components == 3 && element % 3 != 0
                ? "A 3-vector has the size of 4: pad it, or use a packed type."
                : "Pad it, or give strided(x) to bind an array as it is.")),
        size_bytes, element);
  }
}

void ArgumentCheck::read_only() const {
  if (parameter_.is_writable) {
    throw ArgumentError(
        message("is a host value, but the kernel may write it. Give an array, "
                "or declare the parameter const or constant."));
  }
}

std::string ArgumentCheck::message(const std::string& rest) const {
  return formatted("[launch] Argument {} of '{}' ({}) {}", index_,
                   kernel_.facts.name, parameter_.declaration, rest);
}

}  // namespace metalloid::detail
