#pragma once

#include <string>
#include <string_view>

namespace metalloid {

/// A file's text as valid UTF-8 with no byte-order mark. With such a mark it
/// may be UTF-16 or UTF-32. A byte that makes no character becomes U+FFFD.
std::string as_utf8(std::string_view bytes);

}  // namespace metalloid
