#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace metalloid {

/// A file of the repository, built into the library by metalloid_embed().
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

inline std::optional<std::string_view> find_embedded(
    std::span<const EmbeddedFile> files, std::string_view path) {
  for (const EmbeddedFile& file : files) {
    if (file.path == path) {
      return file.text;
    }
  }
  return std::nullopt;
}

/// Everything under prelude/, by its path there: "metal/stdlib.h".
std::span<const EmbeddedFile> prelude_files();

}  // namespace metalloid
