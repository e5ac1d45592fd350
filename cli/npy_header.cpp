#include "cli/npy_header.h"

#include <algorithm>

namespace metalloid::cli {

NpyHeader npy_header(Shape shape, DType dtype) {
  const auto* known = std::ranges::find_if(
      kTypeCodes, [&](const auto& entry) { return entry.second == dtype; });
  const std::string code(known == kTypeCodes.end() ? "V2" : known->first);
  const uint64_t size = size_bytes(dtype);
  return {std::move(shape), dtype, size,
          (size == 1 ? "'|" : "'<") + code + "'"};
}

NpyHeader npy_header(Shape shape, uint64_t record_size_bytes) {
  return {std::move(shape), std::nullopt, record_size_bytes,
          "'|V" + std::to_string(record_size_bytes) + "'"};
}

std::string npy_preamble(const NpyHeader& header) {
  constexpr size_t kAlignment = 64;
  std::string text = "{'descr': " + header.description +
                     ", 'fortran_order': False, 'shape': (";
  for (const uint64_t length : header.shape) {
    text += std::to_string(length) + ", ";
  }
  text += "), }";
  const bool is_long = text.size() + kAlignment > UINT16_MAX;
  const int version = header.is_utf8 ? 3 : (is_long ? 2 : 1);
  std::string preamble = {
      '\x93', 'N', 'U', 'M', 'P', 'Y', static_cast<char>(version), 0};
  const size_t length_bytes = version == 1 ? 2 : 4;
  const size_t used = preamble.size() + length_bytes + text.size() + 1;
  text.append((kAlignment - used % kAlignment) % kAlignment, ' ') += '\n';
  for (size_t i = 0; i < length_bytes; ++i) {
    preamble += static_cast<char>(text.size() >> 8 * i);
  }
  return preamble + text;
}

}  // namespace metalloid::cli
