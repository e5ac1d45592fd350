#include "backend/signature.h"

#include <array>
#include <bit>
#include <cstring>

#include "metalloid/error.h"

namespace metalloid::backend {
namespace {

struct Header {
  uint64_t parameter_count;
  uint64_t max_group_size;
};

constexpr std::array<uint64_t, 2> marker = {0x696f6c6c6174656d,
                                            0x9e3779b1f7a5c364};

[[noreturn]] void throw_damaged() {
  throw DeviceError(
      "[load] The compiled kernel does not describe its parameters, so it is "
      "damaged or from another program. Check the compiler, and compile it "
      "again.");
}

template <class T>
T take(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) {
    throw_damaged();
  }
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  bytes.remove_prefix(sizeof(T));
  return value;
}

}  // namespace

std::optional<ParameterType> type_from(const msl::ProbeRow& row) {
  if (row.dtype_plus_one > static_cast<uint64_t>(DType::complex64) + 1 ||
      row.size_bytes == 0 || !std::has_single_bit(row.alignment_bytes)) {
    return std::nullopt;
  }
  ParameterType type = {.is_enabled = row.is_enabled != 0,
                        .is_const = row.is_const != 0,
                        .size_bytes = row.size_bytes,
                        .alignment_bytes = row.alignment_bytes};
  if (row.dtype_plus_one != 0) {
    type.dtype = static_cast<DType>(row.dtype_plus_one - 1);
    type.components = static_cast<uint32_t>(row.components);
  }
  return type;
}

Signature read_signature(std::string_view binary, size_t parameter_count) {
  const size_t start = binary.find(std::string_view(
      reinterpret_cast<const char*>(marker.data()), sizeof(marker)));
  if (start == std::string_view::npos) {
    throw_damaged();
  }
  binary.remove_prefix(start + sizeof(marker));
  const auto header = take<Header>(binary);
  if (header.parameter_count != parameter_count) {
    throw_damaged();
  }
  Signature signature = {.max_group_size = header.max_group_size};
  for (size_t index = 0; index < parameter_count; ++index) {
    const auto type = type_from(take<msl::ProbeRow>(binary));
    if (!type) {
      throw_damaged();
    }
    signature.parameters.push_back(*type);
  }
  return signature;
}

}  // namespace metalloid::backend
