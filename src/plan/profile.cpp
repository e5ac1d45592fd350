#include "metalloid/profile.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/embedded.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text_encoding.h"
#include "metalloid/error.h"

namespace metalloid {

std::span<const EmbeddedFile> profile_files();

namespace {

using Json = nlohmann::json;

constexpr int format_number = 1;
constexpr std::string_view extension = ".json";
constexpr size_t max_profile_bytes = 1 << 20;

std::string built_in_text(std::string_view name) {
  if (const auto text =
          find_embedded(profile_files(), formatted("{}{}", name, extension))) {
    return std::string(*text);
  }
  std::string names;
  for (const std::string& known : profile_names()) {
    names += known + ", ";
  }
  throw ArgumentError(
      formatted("[profile] There is no profile '{}'. Give one of {}or the path "
                "of a .json file.",
                name, names));
}

class ProfileReader {
 public:
  explicit ProfileReader(std::string_view name) : name_(name) {}

  Limits read(const std::string& text) const {
    const Json profile = parse(text);
    if (!profile.is_object() || !profile.contains("limits") ||
        !profile["limits"].is_object()) {
      refuse("is not a JSON object with an object \"limits\"");
    }
    if (profile.contains("format") && profile["format"] != format_number) {
      refuse(formatted("is not in format {}, the one that this version reads",
                       format_number));
    }
    Limits limits;
    for (const auto& [key, value] : profile.items()) {
      if (key == "extends" && value.is_string()) {
        const auto base = value.get<std::string>();
        limits = ProfileReader(base).read(built_in_text(base));
      } else if (key != "limits" && key != "description" && key != "format") {
        refuse(formatted("has a field \"{}\" that no profile has", key));
      }
    }
    limits.origin = as_utf8(name_);
    for (const auto& [key, figure] : profile["limits"].items()) {
      set(limits, key, figure.contains("value") ? figure["value"] : figure);
    }
    return limits;
  }

 private:
  [[noreturn]] void refuse(const std::string& fault) const {
    throw ArgumentError(
        formatted("[profile] '{}' {}. Write it as docs/profiles.md shows.",
                  name_, fault));
  }

  Json parse(const std::string& text) const {
    try {
      return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      refuse(formatted("is not a JSON object:{}",
                       cause.substr(cause.find(']') + 1, 200)));
    }
  }

  uint64_t count(const std::string& key, const Json& value) const {
    // A script may have written 1024.0 or 1e9.
    const double real = value.is_number() ? value.get<double>() : 0;
    const bool is_whole = value.is_number_unsigned() ||
                          (real == std::floor(real) && real <= 0x1p53);
    if (!is_whole || real < 1) {
      refuse(formatted("has no whole number above 0 for \"{}\"", key));
    }
    return value.get<uint64_t>();
  }

  Size3 size(const std::string& key, const Json& value) const {
    const bool is_triple = value.is_array() && value.size() == 3;
    Size3 result;
    for (size_t axis = 0; axis < 3; ++axis) {
      result[axis] = count(key, is_triple ? value[axis] : value);
    }
    return result;
  }

  void set(Limits& limits, const std::string& key, const Json& value) const {
    if (key == "max_groups_per_axis") {
      limits.max_groups_per_axis = size(key, value);
    } else if (key == "max_threads_per_axis") {
      limits.max_threads_per_axis = size(key, value);
    } else if (key == "max_group_size") {
      limits.max_group_size = count(key, value);
    } else if (key == "max_threadgroup_memory_bytes") {
      limits.max_threadgroup_memory_bytes = count(key, value);
    } else if (key == "max_static_threadgroup_memory_bytes") {
      limits.max_static_threadgroup_memory_bytes = count(key, value);
    } else if (key == "max_buffer_bytes") {
      limits.max_buffer_bytes = count(key, value);
    } else if (key == "max_buffers") {
      limits.max_buffers = count(key, value);
    } else if (key != "has_double") {
      refuse(formatted("has a limit \"{}\" that no device has", key));
    } else if (value.is_boolean()) {
      limits.has_double = value.get<bool>();
    } else {
      refuse("has neither true nor false for \"has_double\"");
    }
  }

  std::string name_;
};

}  // namespace

std::vector<std::string> profile_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : profile_files()) {
    names.emplace_back(file.path.substr(0, file.path.rfind(extension)));
  }
  std::ranges::sort(names);
  return names;
}

Limits profile_limits(std::string_view name_or_path) {
  const ProfileReader reader(name_or_path);
  if (name_or_path.find('/') == std::string::npos &&
      !name_or_path.ends_with(extension)) {
    return reader.read(built_in_text(name_or_path));
  }
  const auto text = read_file(std::string(name_or_path), max_profile_bytes);
  if (!text) {
    throw ArgumentError(formatted(
        "[profile] Cannot read '{}': {}. Give the path of a profile's file.",
        name_or_path, describe_errno(errno)));
  }
  if (text->size() > max_profile_bytes) {
    throw ArgumentError(
        formatted("[profile] '{}' is larger than the limit of {} bytes. Give "
                  "the path of a profile's file.",
                  name_or_path, max_profile_bytes),
        text->size(), max_profile_bytes);
  }
  return reader.read(as_utf8(*text));
}

}  // namespace metalloid
