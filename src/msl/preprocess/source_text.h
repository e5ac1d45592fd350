#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace metalloid::msl::pp {

/// Text whose lines end in '\n', with continued lines joined.
struct SourceText {
  std::string text;

  /// The offsets in `text` at which a backslash and a line end were removed.
  std::vector<uint32_t> splices;
};

/// Takes a file's bytes as an editor saved them.
SourceText decode_source(std::string_view bytes);

}  // namespace metalloid::msl::pp
