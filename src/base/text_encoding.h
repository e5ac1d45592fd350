#pragma once

#include <string>
#include <string_view>

namespace metalloid {

/// A file's text as valid UTF-8 with no byte-order mark, whether an editor
/// saved it as UTF-8, UTF-16 or UTF-32. Any other byte is read as Latin-1.
std::string as_utf8(std::string_view bytes);

}  // namespace metalloid
