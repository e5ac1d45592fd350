#include "base/text_encoding.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

namespace metalloid {
namespace {

/// Nothing unless it is valid text in these units, after a byte-order mark.
template <class Unit>
std::optional<std::string> from_units(std::string_view bytes) {
  for (const bool is_swapped : {false, true}) {
    const auto unit_at = [&](size_t index) {
      Unit unit = 0;
      char* start = reinterpret_cast<char*>(&unit);
      std::memcpy(start, &bytes[index * sizeof unit], sizeof unit);
      std::reverse(start, start + (is_swapped ? sizeof unit : 0));
      return unit;
    };
    if (bytes.size() < sizeof(Unit) || unit_at(0) != 0xfeff) {
      continue;
    }
    std::basic_string<Unit> units;
    for (size_t index = 1; index < bytes.size() / sizeof(Unit); ++index) {
      units += unit_at(index);
    }
    try {
      // The standard library's one converter that is not deprecated.
      return std::filesystem::path(units).native();
    } catch (const std::runtime_error&) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  if (auto text = from_units<char32_t>(bytes)) {
    return std::move(*text);
  }
  if (auto text = from_units<char16_t>(bytes)) {
    return std::move(*text);
  }
  bytes.remove_prefix(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
  if (std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; })) {
    return std::string(bytes);
  }
  using Json = nlohmann::json;
  return Json::parse(
      Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace metalloid
