#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "runtime/rules/misfits.h"

namespace metalloid::detail {
namespace {

using Fields = std::vector<msl::Field>;

bool is_floating(DType dtype) { return dtype >= DType::float16; }

bool is_matrix(const Fields& fields) { return fields.front().name.empty(); }

/// Integers may stand for a struct's bits, but these types are mistakes: they
/// are what NumPy makes of Python's numbers, or floats of the wrong width.
bool is_wrong_type(DType given, const Fields& fields) {
  const auto any = [&](auto holds) {
    return std::ranges::any_of(fields, holds, &msl::Field::dtype);
  };
  const DType scalar = given == DType::complex64 ? DType::float32 : given;
  if (size_bytes(given) == 1 || any([&](DType own) { return own == scalar; })) {
    return false;
  }
  return is_matrix(fields) || (is_floating(given) && any(is_floating)) ||
         ((given == DType::int64 || given == DType::float64) &&
          !any([](DType own) { return size_bytes(own) % 8 <= 1; }));
}

/// Whether some of its last axes, but not all its axes, span so many bytes.
bool has_rows_of(const ArrayState& array, uint64_t bytes) {
  uint64_t row_bytes = size_bytes(array.dtype);
  for (size_t axis = array.shape.size(); axis > 1 && row_bytes < bytes;) {
    row_bytes *= array.shape[--axis];
    if (row_bytes == bytes) {
      return true;
    }
  }
  return false;
}

std::string vector_misfit(const Parameter& parameter, const ArrayState& array) {
  const uint64_t room = parameter.element_size_bytes / size_bytes(array.dtype);
  if (room == 4 && has_rows_of(array, 3 * size_bytes(array.dtype))) {
    return formatted(
        "has rows of 3 in its shape {}, but a 3-vector has the size of 4. Pad "
        "the rows to 4, or use a packed type.",
        to_string(array.shape));
  }
  if (room == 3 && array.shape.size() > 1 && array.shape.back() == 4) {
    return formatted(
        "has rows of 4 in its shape {}, but a packed 3-vector has no padding. "
        "Give rows of 3, or use the type that is not packed.",
        to_string(array.shape));
  }
  return {};
}

std::string struct_misfit(const Parameter& parameter, const Fields& fields,
                          const ArrayState& array) {
  if (is_wrong_type(array.dtype, fields)) {
    return formatted(
        "is an array of {}, but {}. Convert it, or view it as uint8 if its "
        "bits are meant.",
        name_of(array.dtype),
        is_matrix(fields)
            ? formatted("the matrix holds {}", name_of(fields.front().dtype))
            : "the struct has no field of that type");
  }
  uint64_t packed_bytes = 0;
  for (const msl::Field& field : fields) {
    packed_bytes += field.count * size_bytes(field.dtype);
  }
  const uint64_t element_bytes = parameter.element_size_bytes;
  if (packed_bytes >= element_bytes || has_rows_of(array, element_bytes)) {
    return {};
  }
  const bool has_only_triples =
      std::ranges::all_of(fields, [&](const msl::Field& field) {
        return field.count == 3 && field.dtype == array.dtype;
      });
  if (has_rows_of(array, packed_bytes) ||
      (has_only_triples && has_rows_of(array, 3 * size_bytes(array.dtype)))) {
    return formatted(
        "has the shape {}, which leaves out the padding of its type: that has "
        "{} of data in {}. Pad it as MSL does, where a 3-vector has the size "
        "of 4, or use packed types.",
        to_string(array.shape), count_of(packed_bytes, "byte"),
        with_commas(element_bytes));
  }
  return {};
}

}  // namespace

std::optional<Misfit> array_misfit(const KernelState& kernel, size_t index,
                                   const ArrayState& array) {
  const Parameter& parameter = kernel.parameters[index];
  const Fields& fields =
      kernel.source.entry.parameters[kernel.positions[index]].fields;
  if (array.size == 0 || (!parameter.dtype && fields.empty())) {
    return std::nullopt;
  }
  const std::string rest = parameter.dtype
                               ? vector_misfit(parameter, array)
                               : struct_misfit(parameter, fields, array);
  return rest.empty() ? std::nullopt
                      : std::optional(argument_misfit(kernel, index, rest));
}

}  // namespace metalloid::detail
