#include "cache/tuning_store.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "cache/folder.h"

namespace metalloid::cache {
namespace {

using IfMissing = Folder::IfMissing;
using Json = nlohmann::json;

constexpr int format_number = 1;
constexpr uint64_t max_file_bytes = 65536;
constexpr uint64_t max_length = 65535;

Folder results_in(const std::string& path, IfMissing if_missing) {
  return Folder::open(path, if_missing).child("tuning", if_missing);
}

std::optional<Size3> group_size_in(const std::string& text,
                                   const std::string& key) {
  Json record = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!record.is_object() || record["format"] != format_number ||
      record["key"] != key) {
    return std::nullopt;
  }
  const Json& lengths = record["group_size"];
  const auto is_length = [](const Json& length) {
    return length.is_number_unsigned() && length >= 1 && length <= max_length;
  };
  if (!lengths.is_array() || lengths.size() != 3 ||
      !std::all_of(lengths.begin(), lengths.end(), is_length)) {
    return std::nullopt;
  }
  return Size3{lengths[0], lengths[1], lengths[2]};
}

}  // namespace

std::optional<Size3> TuningStore::find(const std::string& key) const {
  const FileContents file =
      results_in(path_, IfMissing::fail).read(key + ".json", max_file_bytes);
  if (file.state == FileContents::State::unavailable) {
    return std::nullopt;
  }
  const auto size = group_size_in(file.bytes, key);
  if (!size) {
    log_line("ignoring the tuning result {}: it is not in format {}", key,
             format_number);
  }
  return size;
}

std::string TuningStore::put(const std::string& key,
                             const TuningRecord& record) const {
  const auto triple = [](const Size3& size) {
    return Json::array({size.x, size.y, size.z});
  };
  const Json json = {{"format", format_number},
                     {"key", key},
                     {"kernel", record.kernel},
                     {"device", record.device},
                     {"threads", triple(record.threads)},
                     {"group_size", triple(record.group_size)},
                     {"seconds", record.seconds}};
  const std::string text =
      json.dump(-1, ' ', false, Json::error_handler_t::replace);
  return results_in(path_, IfMissing::create)
      .publish(key + ".json", text + "\n");
}

uint64_t TuningStore::count() const {
  return static_cast<uint64_t>(std::ranges::count_if(
      results_in(path_, IfMissing::fail).files(),
      [](const FileStatus& file) { return file.name.ends_with(".json"); }));
}

}  // namespace metalloid::cache
