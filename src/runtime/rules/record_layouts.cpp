#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "runtime/rules/misfits.h"

namespace metalloid::detail {
namespace {

/// These take a field of either side.
uint64_t end_of(const auto& field) {
  return field.offset_bytes + field.count * size_bytes(field.dtype);
}

bool is_opaque(const auto& field) {
  return field.dtype == DType::uint8 && field.count > 1;
}

std::string describe_field(const auto& field) {
  return formatted("{}{}{} at byte {}",
                   field.name.empty() ? "" : "'" + field.name + "', ",
                   field.count == 1 ? "" : formatted("{} of ", field.count),
                   name_of(field.dtype), field.offset_bytes);
}

uint64_t shared_bytes(const RecordField& given, const msl::Field& own) {
  const uint64_t begin = std::max(given.offset_bytes, own.offset_bytes);
  return std::max(begin, std::min(end_of(given), end_of(own))) - begin;
}

/// An integer's sign does not change a layout, and NumPy has no bfloat16.
bool has_same_scalars(const RecordField& given, const msl::Field& own) {
  const DType type =
      given.dtype == DType::complex64 ? DType::float32 : given.dtype;
  const uint64_t size = size_bytes(type);
  const bool are_bits = type < DType::float16 && (own.dtype < DType::float16 ||
                                                  own.dtype == DType::bfloat16);
  return (type == own.dtype || (are_bits && size == size_bytes(own.dtype))) &&
         given.offset_bytes % size == own.offset_bytes % size;
}

/// Where a record's fields differ from a struct's; empty if nowhere. Either may
/// spell out padding that the other leaves unnamed.
std::string difference(const std::vector<RecordField>& record,
                       const std::vector<msl::Field>& fields) {
  const auto differ = [](const RecordField& given, const msl::Field& own) {
    return formatted("has the field {}, where the kernel has {}",
                     describe_field(given), describe_field(own));
  };
  const RecordField* in_padding = nullptr;
  std::vector<uint64_t> covered(fields.size());
  for (const RecordField& given : record) {
    const auto namesake =
        std::ranges::find(fields, given.name, &msl::Field::name);
    if (namesake != fields.end() && !given.name.empty() &&
        namesake->offset_bytes != given.offset_bytes) {
      return differ(given, *namesake);
    }
    uint64_t used = 0;
    for (size_t index = 0; index < fields.size(); ++index) {
      const msl::Field& own = fields[index];
      const uint64_t shared = shared_bytes(given, own);
      if (shared != 0 && !is_opaque(given) && !is_opaque(own) &&
          !has_same_scalars(given, own)) {
        return differ(given, own);
      }
      covered[index] += shared;
      used += shared;
    }
    if (!is_opaque(given) && given.offset_bytes + used < end_of(given)) {
      in_padding = &given;
    }
  }
  for (size_t index = 0; index < fields.size(); ++index) {
    const msl::Field& own = fields[index];
    if (own.offset_bytes + covered[index] >= end_of(own) || is_opaque(own)) {
      continue;
    }
    if (in_padding != nullptr) {
      return formatted("has the field {}, which lies in padding, and lacks {}",
                       describe_field(*in_padding), describe_field(own));
    }
    if (covered[index] != 0) {
      return formatted("has only a part of {}", describe_field(own));
    }
  }
  return {};
}

}  // namespace

std::optional<Misfit> record_misfit(const Kernel& kernel, size_t parameter,
                                    const Record& record) {
  const KernelState& state = *Access::state(kernel);
  const msl::EntryParameter& declared =
      state.source.entry.parameters[state.positions[parameter]];
  const uint64_t element_bytes = declared.type.size_bytes;
  if (declared.type.dtype || element_bytes == 1) {
    return std::nullopt;
  }
  if (record.size_bytes != element_bytes) {
    Misfit misfit = argument_misfit(
        state, parameter,
        formatted("holds records of {}, but the kernel's have {}. Pad the "
                  "dtype as MSL pads the struct, where a float3 takes 16 "
                  "bytes, or view it as uint8.",
                  count_of(record.size_bytes, "byte"),
                  with_commas(element_bytes)));
    misfit.value = record.size_bytes;
    misfit.limit = element_bytes;
    return misfit;
  }
  const std::string found = difference(record.fields, declared.fields);
  if (found.empty()) {
    return std::nullopt;
  }
  return argument_misfit(state, parameter,
                         found +
                             ". Give the record the struct's order, types and "
                             "offsets, or view it as uint8.");
}

}  // namespace metalloid::detail
