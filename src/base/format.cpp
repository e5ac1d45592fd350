#define FMT_HEADER_ONLY
#include "base/format.h"

#include <fmt/format.h>

namespace metalloid {
namespace {

// src/ops calls fmt::format, and finds its implementation only here.
[[gnu::used]] std::string (*const kept_vformat)(
    fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace

std::string format_erased(fmt::string_view pattern,
                          fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace metalloid
